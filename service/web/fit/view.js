// Fit: from data to estimates, pictures and a ranking.

import { Problem, call } from "../shared/api.js";
import { button, switcher } from "../shared/controls.js";
import { curlButton } from "../shared/curl.js";
import { fill, h } from "../shared/dom.js";
import { counted, familyTitle, number } from "../shared/format.js";
import { notices } from "../shared/notices.js";
import { pause, restartable, typingPause } from "../shared/tasks.js";
import { card, heading, workspace } from "../shared/workspace.js";
import { auditOf } from "./audit.js";
import { cumulativeChart, densityChart, likelihoodChart, qqChart, sharesChart } from "./charts.js";
import { estimatesCaption, estimatesTable } from "./estimates.js";
import { EXAMPLES } from "./examples.js";
import { fitForm } from "./form.js";
import { rankingCaption, rankingTable } from "./ranking.js";

// Warnings about figures that this view does not show, or whose absence it explains in place.
const UNSHOWN = ["no_plot", "no_test", "no_standard_error", "no_posterior_mean"];

export function fitView(families, onaudit) {
  const form = fitForm(families, () => refresh());
  const title = h("header.heading");
  const warnings = h("div.notices", { role: "status" });
  const estimates = card("Estimates", "full");
  const shape = card("Data and fitted curves");
  const qq = card("Q–Q plot");
  const likelihood = card("Likelihood");
  const ranking = card("Ranking");
  const cards = [estimates, shape, qq, likelihood, ranking].map(({ element }) => element);
  const view = workspace(form.element, title, warnings, cards);
  let scale = "density";
  let traced; // the parameter whose likelihood is drawn

  const refresh = restartable((signal, event) =>
    view.attempt(
      signal,
      async (reveal) => {
        await pause(typingPause(event), signal);
        const data = await form.read(signal);
        const fitted = await fitChosenOrBest(data, signal);
        const { family, fit } = fitted;
        show(data, fitted);
        reveal();
        await Promise.all([
          showLikelihood(data, family),
          test(data, fit, signal),
          rank(data, family, signal),
        ]);
      },
      () => refresh(),
    ),
  );

  /** Beside counts, a family can win on rounded values and yet be unable to produce an exact 0. */
  async function fitChosenOrBest(data, signal) {
    if (data.family) return fitOf(data, data.family, signal);
    const { ranking } = await compare(data, signal);
    const warnings = [];
    for (const { family } of ranking) {
      try {
        const fitted = await fitOf(data, families.get(family), signal);
        return {
          ...fitted,
          fit: { ...fitted.fit, warnings: [...warnings, ...fitted.fit.warnings] },
        };
      } catch (error) {
        if (error.code !== "outside_support" || family === ranking.at(-1).family) throw error;
        const detail = `${familyTitle(family)} can produce your whole numbers only by rounding.`;
        warnings.push({ code: "passed_over", detail });
      }
    }
  }

  async function fitOf(data, family, signal) {
    const options = form.estimatorOptions(family);
    const include = `intervals,plot${family.smoothing && family.discrete ? ",posterior" : ""}`;
    const request = about(data, `fit/${family.name}`, ...options, ["include", include]);
    return { family, options: new Map(options), request, fit: await call(request, signal) };
  }

  function show(data, { family, options, request, fit }) {
    const name = data.columns.map(({ label }) => label).join(", ");
    const subtitle = [
      `${data.family ? "Fitted to" : "The best fit to"} ${counted(fit.n, "observation")} of `,
      h("strong", name),
      data.design.map(([role, value]) => h("span.tag", `${role}: ${value}`)),
    ];
    const audit = button(
      "Audit this fit",
      () => onaudit(auditOf(fit, options, data.design)),
      "primary",
    );
    audit.hidden = family.observation === "tokens"; // a simulation draws tokens, not lists of them
    audit.title = "Simulate samples of your size from this fit, to see how far the estimates stray";
    fill(title, heading(familyTitle(family.name), subtitle, curlButton(request), audit));
    warn(fit.warnings);
    estimates.show(
      estimatesTable(fit, family, data.columns, Number(options.get("confidence"))),
      estimatesCaption(fit),
    );
    showShape(fit, family, name);
    qq.element.hidden = !fit.plot;
    if (fit.plot) qq.show(qqChart(fit.plot.qq, name), "Points near the line mean a good fit.");
  }

  function warn(all) {
    fill(warnings, notices(all.filter(({ code }) => !UNSHOWN.includes(code))));
  }

  function showShape(fit, family, name) {
    const hasShares = family.parameters[0].shape === "map";
    shape.element.hidden = !fit.plot && !hasShares;
    fill(shape.tools);
    if (hasShares) shape.show(sharesChart(fit), "Smoothing pulls the MAP’s shares together.");
    if (!fit.plot) return;
    const draw = (chosen) => {
      scale = chosen;
      const censored = fit.plot.empirical.method !== "empirical";
      shape.show(
        (scale === "density" ? densityChart : cumulativeChart)(fit.plot, name),
        censored
          ? "The data’s shares allow for censoring."
          : "Estimates that agree share one curve.",
      );
    };
    const scales = [
      ["density", "Density"],
      ["cumulative", "Cumulative"],
    ];
    fill(shape.tools, switcher("Scale", scales, scale, draw));
    draw(scale);
  }

  async function showLikelihood(data, family) {
    const names = family.parameters
      .filter(({ shape }) => shape === "number")
      .map(({ name }) => name);
    likelihood.element.hidden = !names.length;
    if (!names.length) return;
    if (!names.includes(traced)) traced = names[0];
    const draw = (name) =>
      trace(about(data, `likelihood/${family.name}`, ["parameter", (traced = name)]));
    fill(
      likelihood.tools,
      names.length > 1 && switcher("Parameter", d3.zip(names, names), traced, draw),
    );
    await draw(traced);
  }

  const trace = restartable((signal, request) =>
    likelihood.load(async () => {
      const caption =
        "How well each value explains the data, with any other parameters at their best.";
      likelihood.show(likelihoodChart(await call(request, signal)), caption);
    }),
  );

  /** The test refits many samples, so it is asked for apart and never holds up the estimates. */
  async function test(data, fit, signal) {
    fill(qq.tools, h("span.verdict", "Testing the fit…"));
    if (!fit.plot) return;
    try {
      const answer = await call(
        about(data, `fit/${fit.family}`, ["include", "goodness_of_fit"]),
        signal,
      );
      const rejection = answer.warnings.filter(({ code }) =>
        ["poor_fit", "subsampled"].includes(code),
      );
      warn([...fit.warnings, ...rejection]);
      fill(
        qq.tools,
        verdict(
          answer.goodness_of_fit,
          rejection.some(({ code }) => code === "poor_fit"),
        ),
      );
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      fill(qq.tools, h("span.verdict", { title: error.message }, "Not tested"));
    }
  }

  async function rank(data, family, signal) {
    ranking.element.hidden = family.observation !== "number";
    if (ranking.element.hidden) return;
    await ranking.load(async () => {
      const comparison = await compare(data, signal);
      ranking.show(
        rankingTable(comparison, family.name, form.chooseFamily),
        rankingCaption(comparison),
      );
    });
  }

  form.element.addEventListener("input", refresh);
  form.source.acceptDrops(view.element);
  return { element: view.element, start: () => form.source.loadExample(EXAMPLES[0]) };
}

function about({ file, query }, path, ...options) {
  return { path, file, query: [...query, ...options] };
}

function compare(data, signal) {
  return call(about(data, "compare", ["include", ""]), signal);
}

function verdict(test, isRejected) {
  if (!test) return h("span.verdict", "Too little to test");
  const text = `${isRejected ? "Misfit" : "No misfit found"}, p = ${number(test.p_value, 2)}`;
  const title = `Anderson–Darling test, on ${counted(test.refits, "refitted sample")}`;
  return h(`span.verdict.${isRejected ? "bad" : "good"}`, { title }, text);
}
