// Fit: from data to estimates, pictures and a ranking.

import { Problem, call } from "../shared/api.js";
import { button, switcher } from "../shared/controls.js";
import { curlButton } from "../shared/curl.js";
import { fill, h } from "../shared/dom.js";
import { counted, familyTitle } from "../shared/format.js";
import { notices } from "../shared/notices.js";
import { pause, restartable, typingPause } from "../shared/tasks.js";
import { card, heading, workspace } from "../shared/workspace.js";
import { auditOf } from "./audit.js";
import { cumulativeChart, densityChart, likelihoodChart, qqChart, sharesChart } from "./charts.js";
import { estimatesCaption, estimatesTable } from "./estimates.js";
import { EXAMPLES } from "./examples.js";
import { testFit } from "./goodness.js";
import { fitForm } from "./form.js";
import { passedOver, rankingCaption, rankingTable } from "./ranking.js";

// Warnings about figures that this view does not show, or whose absence it explains in place.
const UNSHOWN = ["no_plot", "no_test", "no_standard_error", "no_posterior_mean", "infinite_moment"];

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
    const names = ranking.map(({ family }) => family);
    for (const [place, name] of names.entries()) {
      try {
        const { fit, ...rest } = await fitOf(data, families.get(name), signal);
        return {
          ...rest,
          fit: { ...fit, warnings: [...passedOver(names.slice(0, place)), ...fit.warnings] },
        };
      } catch (error) {
        if (error.code !== "outside_support" || name === names.at(-1)) throw error;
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
    const audit = button("Audit this fit", () => onaudit(auditOf(fit, options, data)), "primary");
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

  async function test(data, fit, signal) {
    if (!fit.plot) return;
    const found = await testFit(
      about(data, `fit/${fit.family}`, ["include", "goodness_of_fit"]),
      qq.tools,
      signal,
    );
    if (found.length) warn([...fit.warnings, ...found]);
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

function about({ table, query }, path, ...options) {
  return { path, file: table.file, query: [...query, ...options] };
}

async function compare(data, signal) {
  try {
    return await call(about(data, "compare", ["include", ""]), signal);
  } catch (error) {
    if (error.code !== "no_estimate") throw error;
    // The service gives a reason for each of some twenty families.
    throw new Problem(
      "These data are too few, or too alike, to rank families. Add more, or choose a family.",
    );
  }
}
