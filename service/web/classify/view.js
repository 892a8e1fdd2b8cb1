// Classify: fit each class on its own, then ask which one a new point came from.

import { call } from "../shared/api.js";
import { legend } from "../shared/chart.js";
import { curlButton } from "../shared/curl.js";
import { fill, h } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { notices } from "../shared/notices.js";
import { pause, restartable, typingPause } from "../shared/tasks.js";
import { card, heading, workspace } from "../shared/workspace.js";
import { densityDrawer } from "./densities.js";
import { EXAMPLE, classifierForm } from "./form.js";
import { pointPanel } from "./point.js";

const MOST_DRAWN = { classes: 8, features: 8 }; // the style sheet has eight series colours

export function classifyView(families) {
  let typed = new Map();
  const form = classifierForm(families, (example) => {
    typed = new Map(Object.entries(example?.point ?? {}));
    refresh();
  });
  const outcome = h("div.outcome");
  const view = workspace(form.element, outcome);

  const refresh = restartable((signal, event) =>
    view.attempt(
      signal,
      async (reveal) => {
        await pause(typingPause(event), signal);
        const { json, warnings } = await form.read(signal);
        const request = { path: "classify/fit", json };
        const trained = await call(request, signal);
        const { elements, loaded } = explorer(json, trained.classifier, signal);
        const counts = [
          counted(Object.keys(trained.classifier.classes).length, "class", "classes"),
          counted(Object.keys(json.features).length, "feature"),
        ];
        const subtitle = `Learned from ${counted(json.labels.length, "row")}, taking features as independent within a class`;
        fill(
          outcome,
          h(
            "header.heading",
            heading(counts.join(", "), subtitle, curlButton(request, "Copy training as curl")),
          ),
          h("div.notices", notices([...warnings, ...trained.warnings])),
          elements,
        );
        reveal();
        await loaded;
      },
      () => refresh(),
    ),
  );

  /** The new point above the densities, each following the other. */
  function explorer({ labels, features }, classifier, signal) {
    const classes = d3.sort(Object.entries(classifier.classes), ([, { prior }]) => -prior);
    const drawn = classes
      .slice(0, MOST_DRAWN.classes)
      .map(([label, { features: models }], index) => ({
        label,
        models,
        colour: `var(--series-${index})`,
      }));
    const colourOf = (label) =>
      drawn.find((each) => each.label === label)?.colour ?? "var(--muted)";
    const names = Object.keys(features).slice(0, MOST_DRAWN.features);
    const densities = card("Class densities", "full");
    const charts = h("div.multiples");
    let drawers = [];
    let values = new Map();
    const draw = () =>
      fill(
        charts,
        drawers.map((drawer, index) => drawer(values.get(names[index]))),
      );
    const point = pointPanel(classifier, colourOf, typed, (moved) => {
      values = moved;
      draw();
    });

    function drawerOf(name) {
      const { family, data } = features[name];
      const own = drawn.map(({ label, colour, models }) => ({
        colour,
        model: models[name],
        values: data.filter((value, row) => value !== null && String(labels[row]) === label),
      }));
      return densityDrawer(
        name,
        families.get(family),
        own,
        (value) => point.pick(name, value, data),
        signal,
      );
    }

    const loaded = densities.load(async () => {
      drawers = await Promise.all(names.map(drawerOf));
      const isPartial =
        classes.length > drawn.length || Object.keys(features).length > names.length;
      densities.show(draw(), [
        "Ticks are the training data, and the dashed line is the new point.",
        isPartial && " Only the eight largest classes and the first eight features are drawn.",
      ]);
    });
    fill(densities.tools, legend(drawn));
    point.classify();
    return { elements: [point.element, densities.element], loaded };
  }

  form.element.addEventListener("input", refresh);
  form.source.acceptDrops(view.element);
  return { element: view.element, start: () => form.source.loadExample(EXAMPLE) };
}
