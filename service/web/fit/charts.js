// The pictures of a fit. The service works out every series; these only draw them.

import { chart, legend, pairs, span } from "../shared/chart.js";
import {
  ESTIMATORS,
  digitsFor,
  exactPercent,
  number,
  percent,
  shortened,
} from "../shared/format.js";

const DATA = { label: "Data", colour: "var(--data)" };
const ACCENT = ESTIMATORS.mle.colour;
const MOST_LABELS = 12;

/** The MLE is drawn last, so it covers the estimates that agree with it. */
function curveMarks({ x, curves, discrete }, key) {
  const marks = curves.map((curve, index) => {
    const { colour, dashes } = ESTIMATORS[curve.name];
    const points = pairs(x, curve[key]);
    if (discrete && key === "density" && x.length <= 30) {
      return Plot.dot(points, {
        fill: colour,
        r: 4,
        dx: (index - (curves.length - 1) / 2) * 7,
        stroke: "var(--surface)",
        strokeWidth: 1,
      });
    }
    const shape = discrete && key === "cdf" ? "step-after" : "linear";
    return Plot.line(points, {
      stroke: colour,
      strokeWidth: 2.2,
      strokeDasharray: dashes,
      curve: shape,
      clip: true,
    });
  });
  return marks.reverse();
}

function withLegend(figure, { curves }) {
  return [legend([DATA, ...curves.map(({ name }) => ESTIMATORS[name])]), figure];
}

export function densityChart(plot, name) {
  const { edges, density } = plot.histogram;
  const bins = density.map((height, i) => ({ from: edges[i], to: edges[i + 1], height }));
  const digits = digitsFor(edges);
  const title = ({ from, to, height }) =>
    `${number(from, digits)} to ${number(to, digits)}\n${percent(height * (to - from))} of the data`;
  // A density may be infinite at an edge, so the curves can lift the axis only so far.
  const tallest = d3.max(density);
  const top = Math.min(
    Math.max(tallest, d3.max(plot.curves.flatMap((curve) => curve.density))),
    2 * tallest,
  );
  const figure = chart(`Histogram of ${name} with the fitted curves`, {
    height: 226,
    x: { domain: span(edges), label: shortened(name, 40), whole: plot.discrete },
    y: { domain: [0, top * 1.06] },
    marks: [
      Plot.rectY(bins, {
        x1: "from",
        x2: "to",
        y: "height",
        fill: DATA.colour,
        insetLeft: 0.5,
        insetRight: 0.5,
        title,
        tip: true,
      }),
      curveMarks(plot, "density"),
    ],
  });
  return withLegend(figure, plot);
}

export function cumulativeChart(plot, name) {
  const { x, cdf, method } = plot.empirical;
  const curve = method === "turnbull" ? "linear" : "step-after";
  const figure = chart(`Cumulative share of ${name} with the fitted curves`, {
    height: 226,
    x: { domain: span(plot.histogram.edges), label: shortened(name, 40), whole: plot.discrete },
    y: { domain: [0, 1.02], tickFormat: exactPercent },
    marks: [
      Plot.areaY(pairs(x, cdf), { x: "0", y: "1", curve, fill: DATA.colour, clip: true }),
      curveMarks(plot, "cdf"),
    ],
  });
  return withLegend(figure, plot);
}

export function qqChart({ theoretical, observed }, name) {
  const domain = span([...theoretical, ...observed], 0.04);
  const digits = digitsFor(domain);
  const title = ([fitted, seen]) =>
    `observed ${number(seen, digits)}\nfitted ${number(fitted, digits)}`;
  return chart(`Quantiles of ${name} against those of the fit`, {
    x: { domain, label: "Fitted quantile" },
    y: { domain, label: "Observed" },
    marks: [
      Plot.line(pairs(domain, domain), {
        stroke: "var(--muted)",
        strokeWidth: 1,
        strokeDasharray: "4 4",
      }),
      Plot.dot(pairs(theoretical, observed), {
        fill: ACCENT,
        fillOpacity: 0.65,
        r: 3,
        title,
        tip: true,
      }),
    ],
  });
}

export function likelihoodChart({ parameter, values, relative_likelihood, maximum }) {
  const points = pairs(values, relative_likelihood);
  const digits = digitsFor(values);
  const title = ([value, share]) =>
    `${parameter} ${number(value, digits)}\n${percent(share)} of the peak`;
  return chart(`Likelihood of ${parameter}`, {
    x: { domain: span(values), label: parameter },
    y: { domain: [0, 1.04], label: "Relative to the peak", tickFormat: exactPercent },
    marks: [
      Plot.areaY(points, { x: "0", y: "1", fill: ACCENT, fillOpacity: 0.1 }),
      Plot.line(points, { stroke: ACCENT, strokeWidth: 2.2 }),
      maximum && Plot.ruleX([maximum.value], { stroke: ACCENT, strokeDasharray: "3 3" }),
      Plot.tip(points, Plot.pointerX({ x: "0", y: "1", title })),
    ],
  });
}

/** The most probable labels, for the families that have no curve. */
export function sharesChart(fit) {
  const estimators = Object.keys(ESTIMATORS).filter((name) => fit[name]);
  const shares = (fit.mle ?? fit.map).parameters.p;
  const labels = d3.sort(Object.keys(shares), (label) => -shares[label]).slice(0, MOST_LABELS);
  const bars = estimators.map((name, lane) =>
    Plot.ruleY(labels, {
      y: (label) => label,
      x: (label) => fit[name].parameters.p[label],
      stroke: ESTIMATORS[name].colour,
      strokeWidth: 5,
      dy: (lane - 1) * 6,
    }),
  );
  const figure = chart("Shares of the commonest labels", {
    height: 60 + 32 * labels.length,
    x: { domain: [0, shares[labels[0]] * 1.05], tickFormat: exactPercent, grid: true },
    y: {
      type: "point",
      domain: labels,
      ticks: labels,
      tickFormat: (label) => shortened(label, 16),
      grid: false,
    },
    marks: bars,
  });
  return [legend(estimators.map((name) => ESTIMATORS[name])), figure];
}
