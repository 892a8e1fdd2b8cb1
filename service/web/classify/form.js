// The inputs of a classifier, and the request that trains it.

import { Problem, pointerTo } from "../shared/api.js";
import {
  checkbox,
  familyOptions,
  field,
  refuse,
  replaceOptions,
  section,
  select,
} from "../shared/controls.js";
import { fill, h } from "../shared/dom.js";
import { ESTIMATORS, counted, number } from "../shared/format.js";
import { dataSource } from "../shared/source.js";

export const EXAMPLE = {
  title: "Irises",
  file: "iris.csv",
  credit: "Example: Edgar Anderson’s irises in centimetres, as published by R. A. Fisher in 1936.",
  point: { "petal length": 4.9, "petal width": 1.6, "sepal length": 6.2, "sepal width": 2.9 },
};

const FEATURES_AT_FIRST = 6;

export function classifierForm(families, onreplace) {
  const source = dataSource([EXAMPLE], (example) => {
    listed = undefined;
    onreplace(example);
  });
  const labels = select();
  const featureList = h("div.features");
  const estimator = select(
    ["map", "mle", "unbiased"].map((name) => [name, ESTIMATORS[name].label]),
  );
  const classPrior = select([
    ["observed", "As in the data"],
    ["uniform", "All equal"],
  ]);
  const element = h(
    "form",
    section("Labelled data", source.element, field("Column of labels", labels, "/labels")),
    section(
      "Model",
      h(
        "fieldset.field",
        { "data-pointer": "/features" },
        h("legend", "Features, and their family within a class"),
        featureList,
      ),
      h(
        "div.fields",
        field("Estimator", estimator, "/estimator"),
        field("Class sizes", classPrior, "/class_prior"),
      ),
    ),
  );
  let listed; // the columns on offer
  let features = [];

  function featureRow({ label, kind, problem, values }, index) {
    const isNumeric = kind === "number" || Boolean(problem);
    const suitable = [...families.values()].filter(
      ({ observation, known }) =>
        observation === "label" ||
        (isNumeric && observation === "number" && !known.includes("trials")),
    );
    const family = h("select", { "aria-label": `Family of ${label}` }, familyOptions(suitable));
    family.value = isNumeric ? "normal" : "categorical";
    // Text that never repeats, such as a name, says nothing about a class.
    const isUseful = isNumeric || new Set(values).size < values.length / 2;
    const used = checkbox(label, { checked: isUseful && index <= FEATURES_AT_FIRST });
    const row = h(
      "div.feature",
      { "data-pointer": pointerTo("features", label) },
      used.element,
      family,
    );
    return { row, used: used.input, family };
  }

  function offer(columns) {
    const signature = JSON.stringify(columns.map(({ label, kind }) => [label, kind]));
    if (signature === listed) return;
    listed = signature;
    // Text with few distinct values. Among equals the last, which is where labels usually stand.
    const likeliest = d3.least(
      columns.toReversed(),
      ({ kind, values }) =>
        new Set(values.filter((value) => value !== null)).size +
        (kind === "text" ? 0 : values.length),
    );
    labels.value = "";
    replaceOptions(
      labels,
      columns.map(({ label }) => [label, label]),
      likeliest.label,
    );
    features = columns.map(featureRow);
    fill(
      featureList,
      features.map(({ row }) => row),
    );
  }

  /** The request for /classify/fit, and how many rows it leaves out for want of a label. */
  async function read(signal) {
    const table = await source.read(signal);
    const { columns } = table;
    if (table.truncated) {
      const most = number(columns[0].values.length);
      throw new Problem(
        `This page trains on at most ${most} rows of this width. Send more to /classify/fit itself.`,
        "/file",
      );
    }
    if (columns.length < 2)
      source.doubt("A classifier needs a column of labels and a column of values.");
    offer(columns);
    const names = columns[labels.selectedIndex].values;
    const labelled = (values) => values.filter((_, row) => names[row] !== null);
    const chosen = d3.zip(columns, features).flatMap(([column, { row, used, family }], index) => {
      row.hidden = index === labels.selectedIndex;
      if (row.hidden || !used.checked) return [];
      if (column.problem && family.value !== "categorical") source.doubt(column.problem);
      return [[column.label, { family: family.value, data: labelled(column.values) }]];
    });
    if (!chosen.length) refuse(featureList, "Choose at least one feature.");
    const json = {
      labels: labelled(names),
      features: Object.fromEntries(chosen),
      estimator: estimator.value,
      class_prior: classPrior.value,
    };
    const skipped = names.length - json.labels.length;
    const detail = `${counted(skipped, "row")} had no label.`;
    return { json, warnings: skipped ? [{ code: "rows_skipped", detail }] : [] };
  }

  return { element, source, read };
}
