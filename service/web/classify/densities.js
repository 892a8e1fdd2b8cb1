// One feature's distribution in each class, with the new point on it.

import { call } from "../shared/api.js";
import { chart, pairs, span } from "../shared/chart.js";
import { exactPercent, shortened } from "../shared/format.js";

const POINTS = 160;
const MOST_LABELS = 10;
const MOST_TICKS = 300;

/**
 * A function from the new point's value to a chart. `classes` are { label, colour, model, values },
 * where `values` are the class's own training data.
 */
export async function densityDrawer(name, family, classes, onpick, signal) {
  if (family.observation === "label") return (value) => sharesChart(name, classes, value);
  const x = grid(
    classes.flatMap(({ values }) => values),
    family.discrete,
  );
  const curves = await Promise.all(
    classes.map(async ({ model }) => {
      const { log_density } = await call({ path: "score", json: { model, data: x } }, signal);
      return pairs(
        x,
        log_density.map((log) => (log === null ? 0 : Math.exp(log))),
      );
    }),
  );
  const top = d3.max(curves.flat(), ([, density]) => density) || 1;
  const curve = family.discrete ? "step" : "linear";
  return (value) =>
    chart(`Density of ${name} in each class`, {
      height: 190,
      x: { domain: span([...x, value]), label: shortened(name, 40), whole: family.discrete },
      y: { domain: [-0.07 * top, 1.05 * top], ticks: [], grid: false },
      onpick: (picked) => onpick(family.discrete ? Math.round(picked) : picked),
      marks: [
        classes.map(({ colour, values }, index) => [
          Plot.areaY(curves[index], { x: "0", y: "1", curve, fill: colour, fillOpacity: 0.14 }),
          Plot.line(curves[index], { curve, stroke: colour, strokeWidth: 2 }),
          Plot.ruleX(values.slice(0, MOST_TICKS), {
            y1: -0.07 * top,
            y2: -0.02 * top,
            stroke: colour,
            strokeOpacity: 0.5,
          }),
        ]),
        Plot.ruleX([value], { stroke: "var(--ink)", strokeWidth: 1.5, strokeDasharray: "4 3" }),
      ],
    });
}

function grid(values, discrete) {
  const [low, high] = span(values, 0.12);
  const even = d3.quantize(d3.interpolateNumber(low, high), POINTS);
  return discrete ? [...new Set(even.map((x) => Math.max(Math.round(x), 0)))] : even;
}

function sharesChart(name, classes, value) {
  const highest = (label) => d3.max(classes, ({ model }) => model.parameters.p[label]);
  const labels = d3
    .sort(Object.keys(classes[0].model.parameters.p), (label) => -highest(label))
    .slice(0, MOST_LABELS);
  return chart(`Shares of ${name} in each class`, {
    height: Math.max(190, 54 + 24 * labels.length),
    x: {
      domain: [0, 1.05 * highest(labels[0])],
      label: shortened(name, 40),
      tickFormat: exactPercent,
    },
    y: {
      type: "point",
      domain: labels,
      ticks: labels,
      tickFormat: (label) => shortened(label, 14),
    },
    marks: [
      Plot.ruleY(
        labels.filter((label) => label === value),
        { stroke: "var(--ink)", strokeDasharray: "4 3" },
      ),
      classes.map(({ colour, model }) =>
        Plot.dot(labels, {
          x: (label) => model.parameters.p[label],
          y: Plot.identity,
          fill: colour,
          fillOpacity: 0.8,
          r: 5,
        }),
      ),
    ],
  });
}
