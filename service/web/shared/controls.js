// Labelled inputs, and reading numbers from them.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { familyTitle } from "./format.js";

const DECIMAL = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
let lastId = 0;

export function uniqueId() {
  return `id-${++lastId}`;
}

/** A control with its label. A problem whose pointer starts with `pointer` is shown here. */
export function field(label, control, pointer, hint) {
  control.id = uniqueId();
  return h(
    "div.field",
    { "data-pointer": pointer },
    h("label", { for: control.id }, label),
    control,
    hint && h("p.hint", hint),
  );
}

/** A field for one of the request's options, which the service's messages call `name`. */
export function optionField(name, label, control) {
  control.name = name;
  return field([label, " ", h("code", { "aria-hidden": "true" }, name)], control, `/${name}`);
}

export function button(label, onclick, style = "plain") {
  return h(`button.${style}`, { type: "button", onclick }, label);
}

export function textInput(attributes = {}) {
  return h("input", { type: "text", autocomplete: "off", spellcheck: "false", ...attributes });
}

export function checkbox(label, attributes) {
  const input = h("input", { type: "checkbox", ...attributes });
  return { input, element: h("label.check", input, h("span", label)) };
}

/** `choices` is a list of [value, label]. */
export function options(choices) {
  return choices.map(([value, label]) => h("option", { value }, label));
}

export function select(choices = []) {
  return h("select", options(choices));
}

export function familyOptions(families) {
  const kindOf = ({ observation, discrete }) =>
    observation !== "number" ? "Labels and rows" : discrete ? "Counts" : "Measurements";
  const groups = d3.sort(d3.group(families, kindOf), ([, members]) => -members.length);
  return groups.map(([label, members]) =>
    h("optgroup", { label }, options(members.map(({ name }) => [name, familyTitle(name)]))),
  );
}

/** A choice that is shown whole when it is short. `choices` is a list of [value, label]. */
export function switcher(name, choices, chosen, onchoose) {
  const choose = (event) => onchoose(event.target.value);
  if (choices.length > 6 || d3.sum(choices, ([, label]) => label.length) > 36) {
    const list = h("select", { "aria-label": name, onchange: choose }, options(choices));
    list.value = chosen;
    return list;
  }
  const group = uniqueId();
  const radios = choices.map(([value, label]) =>
    h("label", h("input", { type: "radio", name: group, value, checked: value === chosen }), label),
  );
  return h("div.switcher", { role: "radiogroup", "aria-label": name, onchange: choose }, radios);
}

export function disclosure(summary, ...content) {
  return h("details", h("summary", summary), h("div.fields", content));
}

export function section(title, ...content) {
  return h("section", h("h2", title), content);
}

/** Replaces a list's choices, and keeps its value if that is still among them. */
export function replaceOptions(list, choices, fallback = "") {
  const { value } = list;
  fill(list, options(choices));
  list.value = value && choices.some(([choice]) => choice === value) ? value : fallback;
}

/** The controls that hold a value and are in use, as a query. */
export function queryOf(controls) {
  return controls
    .filter((control) => control.value.trim() && !control.closest("[hidden], :disabled"))
    .map((control) => [control.name, control.value]);
}

export function refuse(control, message) {
  throw new Problem(message, control.closest("[data-pointer]").dataset.pointer);
}

/** Undefined when the control is empty. */
export function readNumber(control, text = control.value.trim()) {
  if (!text) return undefined;
  if (DECIMAL.test(text) && Number.isFinite(Number(text))) return Number(text);
  return refuse(control, "Write numbers as 1500 or 2.5: a decimal point, and no other marks.");
}

export function readNumbers(control) {
  const items = control.value.split(/[\s,;]+/).filter(Boolean);
  return items.map((item) => readNumber(control, item));
}
