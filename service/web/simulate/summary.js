// One quantity at one sample size, in a sentence and in a table.

import { swatch } from "../shared/chart.js";
import { h, table } from "../shared/dom.js";
import { ESTIMATORS, digitsFor, exactPercent, number, percent } from "../shared/format.js";

function digitsOf({ truth, rmse }) {
  return digitsFor([truth, truth + rmse]);
}

export function finding(rows, confidence) {
  const row = rows.find(({ estimator }) => estimator === "mle");
  if (row.bias === null) return "The MLE’s bias cannot be measured here.";
  const figure = (value) => h("strong", number(value, digitsOf(row)));
  const size =
    row.relative_bias === null ? number(Math.abs(row.bias)) : percent(Math.abs(row.relative_bias));
  const isClear = Math.abs(row.bias) > 2 * (row.bias_standard_error ?? Infinity);
  return [
    ["The MLE averages ", figure(row.mean), " where the truth is ", figure(row.truth)],
    isClear
      ? [", about ", h("strong", `${size} too ${row.bias > 0 ? "high" : "low"}`), "."]
      : ", a gap within the simulation’s noise.",
    row.coverage !== null && [
      ` Its ${exactPercent(confidence)} interval held the truth in `,
      h("strong", percent(row.coverage)),
      " of the samples.",
    ],
  ];
}

/** A column for each estimator, as in the Fit view. A measure that none of them has is left out. */
export function summaryTable(rows) {
  const measures = {
    mean: ["Average", (value, row) => number(value, digitsOf(row))],
    bias: [
      "Bias",
      (value, row) => [
        number(value, 3),
        " ",
        h("small", `± ${number(row.bias_standard_error, 2)}`),
      ],
    ],
    theoretical_bias: [
      "Bias in theory",
      (value, row) => [row.theoretical_bias_method === "first_order" && "≈ ", number(value, 3)],
    ],
    rmse: ["RMSE", (value) => number(value)],
    variance: ["Variance", (value) => number(value)],
    cramer_rao_bound: ["Cramér–Rao bound", (value) => number(value)],
    coverage: ["Coverage", percent],
    failures: ["No estimate", (value) => number(value)],
  };
  const body = Object.entries(measures)
    .filter(([key]) => rows.some((row) => row[key] !== null))
    .map(([key, [name, cell]]) =>
      h(
        "tr",
        h("th", { scope: "row" }, name),
        rows.map((row) => h("td", row[key] === null ? "–" : cell(row[key], row))),
      ),
    );
  const headings = ["", ...rows.map(({ estimator }) => swatch(ESTIMATORS[estimator]))];
  return h("div.summary", table("Summary", headings, body));
}
