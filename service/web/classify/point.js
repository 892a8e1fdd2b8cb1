// The new point: its inputs, and the probability of each class.

import { Problem, call, pointerTo } from "../shared/api.js";
import { swatch } from "../shared/chart.js";
import { field, readNumber, select, textInput } from "../shared/controls.js";
import { curlButton } from "../shared/curl.js";
import { bar, fill, h } from "../shared/dom.js";
import { digitsFor, percent } from "../shared/format.js";
import { notices, prose } from "../shared/notices.js";
import { pause, restartable } from "../shared/tasks.js";
import { card, fieldAt, mark, unmark } from "../shared/workspace.js";

const MOST_CLASSES = 8;
const MOST_LABELS = 1000;
const ATYPICAL = {
  code: "atypical",
  detail:
    "The probabilities only say which class is least unlikely. Check the values and their units.",
};

/** `typed` maps each feature to its text, and outlives this panel. `onmove` gets the values. */
export function pointPanel(classifier, colourOf, typed, onmove) {
  const [{ features }] = Object.values(classifier.classes);
  const inputs = new Map(Object.entries(features).map(([name, model]) => [name, inputFor(model)]));
  const fields = h("div.fields", { oninput: () => classify() });
  const outcome = h("div.probabilities", { role: "status" });
  const panel = card("A new point", "full");
  for (const [name, input] of inputs) {
    input.value = typed.get(name) ?? "";
    fields.append(field(name, input, pointerTo("features", name)));
  }
  panel.show(
    h("div.point", fields, outcome),
    "Type values, or click on a chart below. Leave out what you do not know.",
  );

  const classify = restartable(async (signal) => {
    outcome.ariaBusy = "true";
    await pause(120, signal);
    unmark(fields);
    try {
      for (const [name, input] of inputs) typed.set(name, input.value);
      const values = new Map(Array.from(inputs, ([name, input]) => [name, valueOf(input)]));
      onmove(values);
      if ([...values.values()].every((value) => value === null))
        throw new Problem("Enter a value to see which class it points to.");
      const point = Object.fromEntries(Array.from(values, ([name, value]) => [name, [value]]));
      const request = { path: "classify", json: { classifier, features: point } };
      fill(outcome, probabilities(await call(request, signal), colourOf));
      fill(panel.tools, curlButton(request));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const place = fieldAt(fields, error.pointer);
      if (place) mark(place, error.message);
      fill(outcome, h("p.absent", place ? "Correct the marked value." : prose(error.message)));
      fill(panel.tools);
    }
    outcome.ariaBusy = "false";
  });

  /** Sets a feature from a click on a chart of `values`. */
  function pick(name, value, values) {
    inputs.get(name).value = Number.isInteger(value)
      ? value
      : Number(value.toPrecision(digitsFor(values) - 1));
    classify();
  }

  return { element: panel.element, classify, pick };
}

function inputFor({ parameters: { p } }) {
  if (typeof p !== "object") return textInput({ placeholder: "unknown" });
  const labels = Object.keys(p).slice(0, MOST_LABELS);
  return select([["", "unknown"], ...labels.map((label) => [label, label])]);
}

function valueOf(input) {
  return input.type === "text" ? (readNumber(input) ?? null) : input.value || null;
}

function probabilities({ labels: [best], probabilities, atypical, warnings }, colourOf) {
  if (best === null) return notices(warnings);
  const ranked = d3
    .sort(Object.entries(probabilities), ([, [share]]) => -share)
    .slice(0, MOST_CLASSES);
  return [
    h("p.finding", "Most likely ", h("strong", best)),
    ranked.map(([label, [share]]) =>
      h(
        "div.share",
        swatch({ label, colour: colourOf(label) }),
        bar(share, colourOf(label)),
        percent(share),
      ),
    ),
    notices([
      ...(atypical[0] ? [ATYPICAL] : []),
      ...warnings.filter(({ code }) => code !== "features_missing"),
    ]),
  ];
}
