// The inputs of a fit, and the query that they stand for.

import { familyOptions, field, options, queryOf, section, textInput } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { exactPercent } from "../shared/format.js";
import { dataSource } from "../shared/source.js";
import { columnPicker } from "./columns.js";
import { EXAMPLES } from "./examples.js";

const DEFAULTS = { smoothing: 1, confidence: 0.95 };
const LEVELS = [0.8, 0.9, 0.95, 0.99].map((level) => [level, exactPercent(level)]);

export function fitForm(families, onreplace) {
  const source = dataSource(EXAMPLES, (example) => {
    reset(example?.options ?? {});
    onreplace();
  });
  const picker = columnPicker(source.doubt);
  const family = h(
    "select",
    { name: "family" },
    options([["", "Best fit"]]),
    familyOptions(families.values()),
  );
  const suits = h("span");
  const threshold = textInput({ name: "threshold", placeholder: "0" });
  const components = textInput({ name: "components", placeholder: "2" });
  const smoothing = h("input", { type: "range", name: "smoothing", max: 10, step: 0.25 });
  const smoothingValue = h("output");
  const smoothingHint = h("span");
  const confidence = h("select", { name: "confidence" }, options(LEVELS));
  const quantiles = textInput({ name: "quantiles", placeholder: "0.1, 0.99" });
  const element = h(
    "form",
    { oninput: adapt },
    section("Data", source.element, picker.elements),
    section(
      "Model",
      field("Family", family, "/families", suits),
      field("Threshold", threshold, "/threshold"),
      field("Components", components, "/components"),
      field(["Smoothing k", smoothingValue], smoothing, "/smoothing", smoothingHint),
      h(
        "div.fields",
        field("Confidence", confidence, "/confidence"),
        field("Quantiles", quantiles, "/quantiles"),
      ),
    ),
  );

  function reset(preset) {
    picker.reset(preset);
    for (const control of [family, threshold, components, smoothing, confidence, quantiles]) {
      control.value = preset[control.name] ?? DEFAULTS[control.name] ?? "";
    }
    adapt();
  }

  function adapt() {
    const chosen = families.get(family.value);
    for (const { name, parentElement } of [threshold, components])
      parentElement.hidden = !chosen?.known.includes(name);
    suits.textContent = chosen?.suits ?? "The best of the families that suit the data.";
    smoothingValue.value = smoothing.value;
  }

  /** Reads the data, and gives what all requests about them have in common. */
  async function read(signal) {
    const table = await source.read(signal);
    const chosen = families.get(family.value);
    const columns = picker.chosen(table, chosen?.observation ?? "number");
    const design = queryOf([...picker.roles, threshold, components]);
    return {
      table,
      query: [...table.query, ...columns.map(({ reference }) => ["data", reference]), ...design],
      columns,
      design,
      family: chosen ?? (columns[0].kind === "text" ? families.get("categorical") : undefined),
    };
  }

  /** How to estimate `fitted`, which under "Best fit" is known only after the ranking. */
  function estimatorOptions(fitted) {
    smoothing.disabled = !fitted.smoothing;
    quantiles.disabled = fitted.observation !== "number";
    smoothingHint.textContent = fitted.smoothing
      ? "The MAP adds k imagined observations to yours. At 0 it is the MLE."
      : "For rates and shares: see the example “Rare defects”.";
    return queryOf([confidence, quantiles, smoothing]);
  }

  function chooseFamily(name) {
    family.value = name;
    family.dispatchEvent(new Event("input", { bubbles: true }));
  }

  reset({});
  return { element, source, read, estimatorOptions, chooseFamily };
}
