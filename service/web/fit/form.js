// The inputs of a fit, and the requests that they stand for.

import {
  checkbox,
  disclosure,
  familyOptions,
  field,
  optionField,
  queryOf,
  refuse,
  replaceOptions,
  section,
  select,
  textInput,
} from "../shared/controls.js";
import { fill, h } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { dataSource } from "../shared/source.js";
import { EXAMPLES } from "./examples.js";

const COLUMN_ROLES = {
  weights: "Frequency",
  event: "1 if it happened",
  right_censored: "1 if more than this",
  left_censored: "1 if at most this",
  upper: "Range’s upper end",
};
const LIMIT_ROLES = {
  truncated_below: "Recorded only above",
  truncated_above: "Recorded only up to",
};
const SIZES = ["trials", "exposure"];
const CONSTANTS = {
  trials: ["Trials", "number or column"],
  exposure: ["Exposure", "number or column"],
  threshold: ["Threshold", "0"],
  components: ["Components", "2"],
};

export function fitForm(families, onreplace) {
  const source = dataSource(EXAMPLES, (example) => {
    preset = example?.options ?? {};
    onreplace();
  });
  const values = select();
  const rowColumns = h("div.checks", { role: "group" });
  const valuesField = field("Column to fit", values, "/data");
  const rowField = h(
    "fieldset.field",
    { "data-pointer": "/data", hidden: true },
    h("legend", "Columns to fit"),
    rowColumns,
  );
  const names = h("datalist", { id: "column-names" });
  const roles = Object.entries(COLUMN_ROLES).map(([name, label]) =>
    optionField(name, label, select()),
  );
  const limits = Object.entries(LIMIT_ROLES).map(([name, label]) =>
    optionField(name, label, textInput({ list: names.id, placeholder: "number or column" })),
  );
  const censoring = disclosure("Frequencies, censoring and truncation", roles, limits);
  censoring.classList.add("listed");
  const family = h(
    "select",
    { name: "family" },
    h("option", { value: "" }, "Best fit"),
    familyOptions(families.values()),
  );
  const suits = h("span");
  const constants = Object.entries(CONSTANTS).map(([name, [label, placeholder]]) =>
    optionField(
      name,
      label,
      textInput({ placeholder, list: SIZES.includes(name) ? names.id : null }),
    ),
  );
  const smoothing = h("input", {
    type: "range",
    name: "smoothing",
    min: 0,
    max: 10,
    step: 0.25,
    value: 1,
  });
  const smoothingValue = h("output", "1");
  const smoothingHint = h("span");
  const confidence = select([0.8, 0.9, 0.95, 0.99].map((level) => [level, `${level * 100}%`]));
  confidence.name = "confidence";
  const quantiles = textInput({ name: "quantiles", placeholder: "0.1, 0.99" });
  const element = h(
    "form",
    section("Data", source.element, valuesField, rowField, censoring, names),
    section(
      "Model",
      field("Family", family, "/families", suits),
      h("div.fields", constants),
      field(["Smoothing k", smoothingValue], smoothing, "/smoothing", smoothingHint),
      h(
        "div.fields",
        field("Confidence", confidence, "/confidence"),
        field("Quantiles", quantiles, "/quantiles"),
      ),
    ),
  );
  smoothing.oninput = () => (smoothingValue.value = smoothing.value);
  const controlsOf = (fields) => fields.map((each) => each.querySelector("[name]"));
  let preset; // the options that new data bring, until their columns are known
  let listed; // the names of the columns on offer

  function offer(table) {
    const { columns } = table;
    const choices = columns.map(({ reference, label }) => [reference, label]);
    const numeric = columns.filter(({ kind, problem }) => kind === "number" || problem);
    // Several unnamed columns may well be one list, or decimal commas, so the user has to choose.
    const isDoubtful = columns.length > 1 && columns[0].name === "column_1";
    if (preset || listed !== JSON.stringify(choices)) {
      listed = JSON.stringify(choices);
      if (preset || isDoubtful) values.value = "";
      replaceOptions(values, choices, isDoubtful ? "" : (numeric[0] ?? columns[0]).reference);
      for (const role of controlsOf(roles)) replaceOptions(role, [["", "none"], ...choices]);
      fill(
        names,
        numeric.map(({ reference }) => h("option", { value: reference })),
      );
      fill(
        rowColumns,
        numeric.map(
          ({ reference, label }, i) =>
            checkbox(label, { value: reference, checked: i < 4 }).element,
        ),
      );
    }
    if (preset) {
      const all = [
        family,
        quantiles,
        smoothing,
        confidence,
        ...controlsOf([...roles, ...limits, ...constants]),
      ];
      const settings = { smoothing: 1, confidence: 0.95, ...preset };
      for (const control of all) control.value = settings[control.name] ?? "";
      smoothing.oninput();
      censoring.open = queryOf(controlsOf(roles)).length > 0;
      preset = undefined;
    }
  }

  function chosenColumns(table) {
    const references = valuesField.hidden
      ? Array.from(rowColumns.querySelectorAll(":checked"), ({ value }) => value)
      : [values.value];
    const columns = table.columns.filter(({ reference }) => references.includes(reference));
    if (valuesField.hidden && !columns.length) refuse(rowColumns, "Choose the columns to fit.");
    if (!columns.length) {
      source.doubt(
        `These look like ${counted(table.columns.length, "column")} without names. Choose one. ` +
          "If each line is one number, such as 1,5, set the separator to none.",
        "/data",
      );
    }
    return columns;
  }

  /** Shows the fields that the chosen family takes. */
  function adapt(chosen) {
    const known = chosen?.known ?? SIZES;
    for (const each of constants) each.hidden = !known.includes(each.dataset.pointer.slice(1));
    valuesField.hidden = chosen?.observation === "row";
    rowField.hidden = !valuesField.hidden;
    suits.textContent =
      chosen?.suits ?? "Tries every family that suits the data, and takes the best.";
  }

  /** Reads the data, and gives what the requests about them have in common. */
  async function read(signal) {
    const table = await source.read(signal);
    offer(table);
    const chosen = families.get(family.value);
    adapt(chosen);
    const columns = chosenColumns(table);
    const takesNumbers = !chosen || ["number", "row"].includes(chosen.observation);
    const problem = takesNumbers && columns.find((column) => column.problem)?.problem;
    if (problem) source.doubt(problem);
    const design = queryOf(controlsOf([...roles, ...limits, ...constants]));
    return {
      file: table.file,
      query: [...table.query, ...columns.map(({ reference }) => ["data", reference]), ...design],
      columns,
      design,
      family: chosen ?? (columns[0].kind === "text" ? families.get("categorical") : undefined),
    };
  }

  /** How to estimate `fitted`, which under "Best fit" is known only after the ranking. */
  function estimatorOptions(fitted) {
    smoothing.disabled = !fitted.smoothing;
    smoothingHint.textContent = fitted.smoothing
      ? "The MAP imagines k more observations of each outcome. At 0 it is the MLE."
      : "Applies to rates and shares, as in the example “Rare defects”.";
    return queryOf([confidence, quantiles, ...(fitted.smoothing ? [smoothing] : [])]);
  }

  function chooseFamily(name) {
    family.value = name;
    family.dispatchEvent(new Event("input", { bubbles: true }));
  }

  adapt();
  return { element, source, read, estimatorOptions, chooseFamily };
}
