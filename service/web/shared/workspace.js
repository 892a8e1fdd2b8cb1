// What every view is made of: inputs beside results, and problems shown where they belong.

import { Problem } from "./api.js";
import { button, uniqueId } from "./controls.js";
import { fill, h } from "./dom.js";
import { prose } from "./notices.js";

export function workspace(form, ...content) {
  const failure = h("div.empty", { hidden: true });
  const answer = h("div.answer", { hidden: true }, content);
  const results = h("section.results", { "aria-label": "Results" }, failure, answer);
  form.classList.add("inputs");
  form.addEventListener("submit", (event) => event.preventDefault());

  /** Earlier results are hidden, since they no longer belong to the inputs. */
  function fail(problem, retry) {
    const place = fieldAt(form, problem.pointer);
    if (place) mark(place, problem.message);
    fill(
      failure,
      h("h2", place ? "One of the inputs needs a look" : "There is no result"),
      h("p", { role: place ? null : "alert" }, prose(problem.message)),
      !place && retry && button("Try again", retry),
    );
    failure.hidden = false;
    answer.hidden = true;
  }

  return {
    element: h("div.workspace", form, results),

    /** Runs `work`, dimming the old results until it calls `reveal` or meets a problem. */
    async attempt(signal, work, retry) {
      results.ariaBusy = "true";
      try {
        await work(function reveal() {
          unmark(form);
          failure.hidden = true;
          answer.hidden = false;
          results.ariaBusy = "false";
        });
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof Problem)) throw error;
        unmark(form);
        fail(error, retry);
        results.ariaBusy = "false";
      }
    },
  };
}

/** The field in use whose pointer is the longest start of `pointer`. */
export function fieldAt(root, pointer) {
  const fields = [...root.querySelectorAll("[data-pointer]")].filter(
    (field) => `${pointer}/`.startsWith(`${field.dataset.pointer}/`) && !field.closest("[hidden]"),
  );
  return d3.greatest(fields, (field) => field.dataset.pointer.length);
}

export function mark(field, message) {
  const error = h("p.error", { id: uniqueId(), role: "alert" }, prose(message));
  const control = field.querySelector("textarea, select, input");
  control?.setAttribute("aria-invalid", "true");
  control?.setAttribute("aria-describedby", error.id);
  field.append(error);
  field.closest("details")?.setAttribute("open", "");
}

export function unmark(root) {
  for (const error of root.querySelectorAll(".error")) error.remove();
  for (const control of root.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

export function heading(title, subtitle, ...actions) {
  return [h("div", h("h2", title), h("p", subtitle)), h("div.actions", actions)];
}

export function card(title, style = "half") {
  const tools = h("div.tools");
  const body = h("div.body");
  const note = h("p.hint");
  const element = h(
    `section.card.${style}`,
    { "aria-label": title },
    h("header", h("h3", title), tools),
    body,
    note,
  );
  return {
    element,
    tools,

    show(content, caption) {
      fill(body, content);
      fill(note, caption);
      element.ariaBusy = "false";
    },

    /** Runs `work`, which calls `show`. A problem is shown in this card, and spoils no other. */
    async load(work) {
      element.ariaBusy = "true";
      try {
        await work();
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        this.show(h("p.absent", prose(error.message)));
      }
    },
  };
}
