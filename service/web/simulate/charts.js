// The pictures of a study.

import { chart, legend, span } from "../shared/chart.js";
import { h } from "../shared/dom.js";
import { ESTIMATORS, digitsFor, number, shortened } from "../shared/format.js";

const TRUTH = { stroke: "var(--ink)", strokeWidth: 1.2 };
const LANE_FILL = 0.86;

/** One histogram above another, for the rows of one quantity at one sample size. */
export function samplingChart(all) {
  const rows = all.filter(({ histogram }) => histogram);
  if (!rows.length) return h("p.absent", "No sample gave a finite estimate.");
  const {
    parameter,
    truth,
    histogram: { edges },
  } = rows[0];
  const tallest = d3.max(rows.flatMap(({ histogram }) => histogram.counts)) || 1;
  const floorOf = (index) => rows.length - 1 - index;
  const lanes = rows.map(({ estimator, histogram, mean }, index) => {
    const { colour } = ESTIMATORS[estimator];
    const floor = floorOf(index);
    return [
      Plot.rect(histogram.counts, {
        x1: (_, bin) => edges[bin],
        x2: (_, bin) => edges[bin + 1],
        y1: floor,
        y2: (count) => floor + (LANE_FILL * count) / tallest,
        fill: colour,
        fillOpacity: 0.55,
        shapeRendering: "crispEdges",
      }),
      Plot.ruleY([floor], { stroke: colour }),
      Plot.dot([[mean, floor]], {
        fill: colour,
        stroke: "var(--surface)",
        strokeWidth: 1.5,
        r: 5,
        clip: false,
      }),
    ];
  });
  const domain = span([...edges, truth, ...rows.map(({ mean }) => mean)]);
  const label = `truth ${number(truth, digitsFor(domain))}`;
  return chart(`Sampling distributions of the estimates of ${parameter}`, {
    height: 324,
    x: { domain, label: `Estimate of ${shortened(parameter)}` },
    y: {
      domain: [0, rows.length + 0.1],
      ticks: rows.map((_, index) => floorOf(index) + 0.25),
      tickFormat: (tick) => ESTIMATORS[rows[floorOf(Math.floor(tick))].estimator].label,
      grid: false,
    },
    marks: [
      truth !== null && [
        Plot.ruleX([truth], TRUTH),
        Plot.text([truth], {
          x: Plot.identity,
          text: () => label,
          frameAnchor: "top",
          textAnchor: "start",
          dx: 6,
          fill: "var(--ink)",
        }),
      ],
      lanes,
    ].filter(Boolean),
  });
}

/** For the rows of one quantity. */
export function biasChart(all) {
  const rows = d3.sort(
    all.filter(({ bias }) => bias !== null),
    (row) => row.sample_size,
  );
  if (!rows.length) return h("p.absent", "There is no bias to measure.");
  const sizes = [...new Set(rows.map((row) => row.sample_size))];
  const low = (row) => row.bias - 2 * row.bias_standard_error;
  const high = (row) => row.bias + 2 * row.bias_standard_error;
  const title = (row) =>
    `${ESTIMATORS[row.estimator].label} at n = ${number(row.sample_size)}\nbias ${number(row.bias, 3)}`;
  const of = (name) => rows.filter(({ estimator }) => estimator === name);
  const series = Object.entries(ESTIMATORS).map(([name, { colour, dashes }], index) => {
    const place = { x: "sample_size", dx: (index - 1) * 4 };
    return [
      Plot.line(of(name), {
        ...place,
        y: "bias",
        stroke: colour,
        strokeWidth: 2,
        strokeDasharray: dashes,
      }),
      Plot.ruleX(of(name), { ...place, y1: low, y2: high, stroke: colour }),
      Plot.dot(of(name), { ...place, y: "bias", fill: colour, r: 3.5 }),
    ];
  });
  const heights = [
    0,
    ...rows.map(low),
    ...rows.map(high),
    ...of("mle").map((row) => row.theoretical_bias),
  ];
  const figure = chart(`Bias of the estimates of ${rows[0].parameter} against sample size`, {
    height: 300,
    x: {
      type: "log",
      domain: [sizes[0] / 1.2, sizes.at(-1) * 1.2],
      ticks: sizes.filter((_, index) => index % Math.ceil(sizes.length / 6) === 0),
      label: "Sample size",
    },
    y: { domain: span(heights, 0.06) },
    marks: [
      Plot.ruleY([0], TRUTH),
      Plot.line(of("mle"), {
        x: "sample_size",
        y: "theoretical_bias",
        stroke: "var(--data)",
        strokeWidth: 8,
      }),
      series,
      Plot.tip(rows, Plot.pointer({ x: "sample_size", y: "bias", title })),
    ],
  });
  return [
    legend([...Object.values(ESTIMATORS), { label: "Theory", colour: "var(--data)" }]),
    figure,
  ];
}
