// A job's life: remembered across reloads, followed to its end, and shown as a progress bar.

import { call, events } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { number } from "../shared/format.js";
import { pause } from "../shared/tasks.js";

const RECONNECT_MILLISECONDS = 1500;

export function isUnfinished({ status }) {
  return status === "queued" || status === "running";
}

/** A study is { id, request, and for an audit `ownSize` and `warnings` }. */
export function rememberStudy(study) {
  sessionStorage.setItem("study", JSON.stringify(study));
}

export function rememberedStudy() {
  return JSON.parse(sessionStorage.getItem("study"));
}

export function cancel(id) {
  return call({ method: "DELETE", path: `simulate/${id}` });
}

/** The job once it has ended. A job outlives a restart of the service, so a lost stream is retried. */
export async function follow(id, signal, onchange, onlost) {
  while (true) {
    try {
      for await (const job of events(`simulate/${id}/events`, signal)) {
        if (!isUnfinished(job)) return job;
        onchange(job);
      }
    } catch (error) {
      if (!["unreachable", "busy"].includes(error.code)) throw error;
    }
    onlost();
    await pause(RECONNECT_MILLISECONDS, signal);
  }
}

export function progressPanel(oncancel) {
  const meter = h("progress", { "aria-label": "Progress" });
  const status = h("p");
  const element = h(
    "section.card.full.progress",
    h("div", status, meter),
    button("Cancel", oncancel),
  );
  return {
    element,

    show({ status: state, progress: { done, total } }) {
      meter.max = total;
      if (done) meter.value = done; // until then the bar only shows that work goes on
      status.textContent =
        state === "queued"
          ? "Waiting for a worker"
          : `Fitted ${number(done)} of ${number(total)} samples`;
    },

    wait(message) {
      meter.removeAttribute("value");
      status.textContent = message;
    },
  };
}
