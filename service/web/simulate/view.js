// Simulate: draw many samples from a known truth, and see how the estimators fare.

import { Problem, call } from "../shared/api.js";
import { switcher } from "../shared/controls.js";
import { curlButton } from "../shared/curl.js";
import { fill, h } from "../shared/dom.js";
import { counted, familyTitle, number, parameterList } from "../shared/format.js";
import { notices } from "../shared/notices.js";
import { restartable } from "../shared/tasks.js";
import { card, heading, workspace } from "../shared/workspace.js";
import { biasChart, samplingChart } from "./charts.js";
import { EXAMPLE } from "./examples.js";
import { simulationForm } from "./form.js";
import { cancel, follow, progressPanel, rememberStudy, rememberedStudy } from "./job.js";
import { finding, summaryTable } from "./summary.js";

export function simulateView(families) {
  const form = simulationForm(families);
  const title = h("header.heading");
  const progress = progressPanel(stop);
  const outcome = h("div.outcome");
  const view = workspace(form.element, title, progress.element, outcome);
  let running; // the id of the job that is being followed

  function stop() {
    cancel(running).catch(({ message }) => progress.wait(`Not cancelled. ${message}`));
  }

  /** Follows `study`, after submitting the form if it has no job yet. */
  const run = restartable((signal, study) =>
    view.attempt(
      signal,
      async (reveal) => {
        if (!study.id) study = await submit(study, signal);
        running = study.id;
        showTitle(study);
        fill(outcome);
        progress.wait("Starting");
        progress.element.hidden = false;
        reveal();
        const job = await follow(study.id, signal, progress.show, () =>
          progress.wait("Reconnecting"),
        );
        running = undefined;
        progress.element.hidden = true;
        if (job.error) throw new Problem(job.error.detail);
        fill(
          outcome,
          job.result
            ? findings(job, study)
            : h("p.empty", { role: "status" }, "The simulation was cancelled."),
        );
      },
      () => run({}),
    ),
  );

  /** The new job replaces the one before it, which nobody could watch any longer. */
  async function submit(study, signal) {
    const request = form.read();
    const job = await call({ path: "simulate", json: request });
    if (signal.aborted) await cancel(job.id);
    signal.throwIfAborted();
    if (running) stop();
    const submitted = { ...study, request, id: job.id, seed: job.request.seed };
    rememberStudy(submitted);
    return submitted;
  }

  function showTitle({ request, seed, ownSize }) {
    const { model, replications, censor_at } = request;
    const subtitle = [
      `${counted(replications, "sample")} of each size, drawn with `,
      h("strong", parameterList(model.parameters)),
      censor_at !== undefined && h("span.tag", `censored above ${number(censor_at)}`),
      h("span.tag", `seed ${seed}`),
    ];
    const name = `${familyTitle(model.family)}${ownSize ? `: an audit at your n = ${number(ownSize)}` : ""}`;
    fill(
      title,
      heading(name, subtitle, curlButton({ path: "simulate", json: { ...request, seed } })),
    );
  }

  form.element.addEventListener("submit", () => run({}));
  return {
    element: view.element,

    start(study = rememberedStudy() ?? EXAMPLE) {
      form.write(study.request);
      run(study);
    },
  };
}

function findings({ request, result: { rows, warnings } }, study) {
  const sizes = d3.sort(request.sample_sizes);
  const lead = h("p.finding");
  const sampling = card("Sampling distributions");
  const bias = card("Bias against sample size");
  const summary = card("In numbers", "full");
  let size = study.ownSize ?? sizes[0];
  const mle = rows.filter((row) => row.estimator === "mle" && row.sample_size === size);
  let { parameter } = d3.greatest(mle, (row) => Math.abs(row.bias) / row.rmse || 0);

  function draw() {
    const own = rows.filter((row) => row.parameter === parameter);
    const atSize = own.filter((row) => row.sample_size === size);
    fill(lead, finding(atSize, request.confidence));
    sampling.show(
      samplingChart(atSize),
      "Each estimator’s values, but for rare extremes. A dot is its average.",
    );
    bias.show(
      biasChart(own),
      "Whiskers are two standard errors of the simulation. The grey line is theory for the MLE.",
    );
    summary.show(
      summaryTable(atSize),
      "RMSE is the typical distance from the truth, and coverage is how often the interval held " +
        "it. But for noise, no unbiased estimator has less variance than the Cramér–Rao bound.",
    );
  }

  const quantities = switcher(
    "Quantity",
    mle.map((row) => [row.parameter, row.parameter]),
    parameter,
    (chosen) => {
      parameter = chosen;
      draw();
    },
  );
  const sampleSizes = switcher(
    "Sample size",
    sizes.map((n) => [String(n), number(n)]),
    String(size),
    (chosen) => {
      size = Number(chosen);
      draw();
    },
  );
  draw();
  return [
    h("div.notices", notices([...(study.warnings ?? []), ...warnings])),
    h(
      "section.card.full",
      h("div.choices", h("div", "Estimate of", quantities), h("div", "at n =", sampleSizes)),
      lead,
    ),
    [sampling, bias, summary].map(({ element }) => element),
  ];
}
