// The three estimates side by side.

import { span, swatch } from "../shared/chart.js";
import { h, table } from "../shared/dom.js";
import {
  ESTIMATORS,
  digitsFor,
  entriesOf,
  exactPercent,
  familyTitle,
  number,
  parameterList,
} from "../shared/format.js";

const MOST_ROWS = 200;
const METHODS = { exact: "exactly unbiased", corrected: "bias-corrected", none: "no correction" };

function at(figures, keys) {
  return keys.reduce((inner, key) => inner?.[key], figures);
}

function byEstimator(fit, pick) {
  return Object.keys(ESTIMATORS).map((name) => (fit[name] ? pick(fit[name]) : undefined));
}

/** mean[height] rather than mean[0], where each position is a column. */
function nameByColumn([parameter, ...positions], columns) {
  return parameter + positions.map((position) => `[${columns[position].label}]`).join("");
}

function parameterRows(fit, family, columns) {
  const estimated = family.parameters.map(({ name }) => name);
  const entries = entriesOf((fit.mle ?? fit.map).parameters);
  return entries
    .filter(({ keys }) => estimated.includes(keys[0]))
    .map(({ name, keys }) => ({
      name: family.observation === "row" ? nameByColumn(keys, columns) : name,
      values: byEstimator(fit, ({ parameters }) => at(parameters, keys) ?? Infinity),
      interval: at(fit.mle?.intervals, keys),
      credible: at(fit.posterior?.intervals, keys),
      method: METHODS[fit.unbiased?.methods[keys[0]]],
    }));
}

function quantileRows(fit) {
  return ((fit.mle ?? fit.map).quantiles ?? []).map(({ probability }, index) => ({
    name: `${exactPercent(probability)} quantile`,
    values: byEstimator(fit, ({ quantiles }) => quantiles?.[index].value),
    interval: fit.mle?.quantiles[index].interval,
    method: fit.unbiased && "from its parameters",
  }));
}

export function estimatesTable(fit, family, columns, confidence) {
  const rows = [...parameterRows(fit, family, columns), ...quantileRows(fit)];
  // A null end is unbounded, unless the service says that it could not find one.
  const mayBeMissing = fit.warnings.some(({ code }) => code === "no_interval");
  const headings = [
    "",
    ...Object.values(ESTIMATORS).map(swatch),
    `${exactPercent(confidence)} interval`,
  ];
  const shown = rows.slice(0, MOST_ROWS).map((row) => tableRow(row, mayBeMissing));
  return [
    h("div.estimates", table("Estimates", headings, shown)),
    rows.length > MOST_ROWS &&
      h("p.hint", `The first ${MOST_ROWS} of ${number(rows.length)} rows.`),
  ];
}

function tableRow({ name, values, interval, credible, method }, mayBeMissing) {
  const digits = digitsFor([...values, ...(interval ?? [])]);
  const end = (value, infinity) =>
    value === null && mayBeMissing ? "?" : number(value ?? infinity, digits, true);
  const range = ([low, high]) => `${end(low, -Infinity)} to ${end(high, Infinity)}`;
  const notes = [interval && range(interval), credible && range(credible), method];
  const cells = values.map((value, index) =>
    h("td", h("span.figure", number(value, digits, true)), h("small", notes[index])),
  );
  return h(
    "tr",
    h("th", { scope: "row" }, name),
    cells,
    h("td", interval && !mayBeMissing && gauge(interval, values)),
  );
}

/** The interval as a band, with a dot for each estimate. An unbounded end runs off the side. */
function gauge([low, high], values) {
  const position = d3.scaleLinear(span([low, high, ...values], 0.06), [0, 1]);
  const band = h("span.band", {
    "--from": low === null ? 0 : position(low),
    "--to": high === null ? 1 : position(high),
  });
  const dots = Object.values(ESTIMATORS).map(
    ({ colour }, index) =>
      Number.isFinite(values[index]) &&
      h("span.dot", { "--at": position(values[index]), "--lane": index, "--colour": colour }),
  );
  return h("div.gauge", { "aria-hidden": "true" }, band, dots);
}

export function estimatesCaption(fit) {
  const priors = Object.entries(fit.map?.prior ?? {}).map(
    ([name, { family, parameters }]) =>
      `${familyTitle(family)} on ${name} (${parameterList(parameters, 2)})`,
  );
  return [
    "The MLE makes your data most likely, and has a confidence interval. ",
    priors.length
      ? `The MAP adds a prior, ${priors.join(" and ")}`
      : "With a flat prior, the MAP is the same",
    fit.posterior ? ", and has a credible interval. " : ". ",
    "The unbiased estimate aims to be right on average.",
  ];
}
