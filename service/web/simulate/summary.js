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
  const isClear = Math.abs(row.bias) > 2 * row.bias_standard_error;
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

export function summaryTable(rows) {
  const columns = {
    Average: (row) => number(row.mean, digitsOf(row)),
    Bias: (row) => [
      number(row.bias, 3),
      row.bias !== null && h("small", ` ± ${number(row.bias_standard_error, 2)}`),
    ],
    "Bias in theory": (row) => [
      row.theoretical_bias_method === "first_order" && "≈ ",
      number(row.theoretical_bias, 3),
    ],
    RMSE: (row) => number(row.rmse),
    Coverage: (row) => percent(row.coverage),
    "No estimate": (row) => number(row.failures),
  };
  const body = rows.map((row) =>
    h(
      "tr",
      h("th", { scope: "row" }, swatch(ESTIMATORS[row.estimator])),
      Object.values(columns).map((cell) => h("td", cell(row))),
    ),
  );
  return table("Summary", ["Estimator", ...Object.keys(columns)], body);
}
