// The inputs of a simulation, to and from its request.

import {
  checkbox,
  disclosure,
  familyOptions,
  field,
  readNumber,
  readNumbers,
  refuse,
  section,
  textInput,
} from "../shared/controls.js";
import { fill, h } from "../shared/dom.js";
import { startingTruth } from "./examples.js";

const MODEL_CONSTANTS = ["trials", "threshold"];
const INFINITY = /^(∞|inf(inity)?)$/i;
const OPTIONS = {
  censor_at: ["Censor above", "no censoring"],
  smoothing: ["Smoothing k", "1"],
  confidence: ["Confidence", "0.95"],
  seed: ["Seed", "random"],
};

export function simulationForm(families) {
  const family = h(
    "select",
    { onchange: () => showTruth(startingTruth(family.value)) },
    familyOptions(families.values()),
  );
  const truth = h("div.fields");
  const sizes = textInput();
  const replications = textInput({ inputmode: "numeric" });
  const coverage = checkbox("Check the intervals’ coverage");
  const quantiles = textInput({ placeholder: "0.1, 0.99" });
  const options = Object.entries(OPTIONS).map(([name, [, placeholder]]) =>
    textInput({ name, placeholder }),
  );
  const optionFields = options.map((input) =>
    field(OPTIONS[input.name][0], input, `/${input.name}`),
  );
  const more = disclosure(
    "More options",
    optionFields,
    field("Quantiles", quantiles, "/quantiles"),
  );
  const element = h(
    "form",
    section("The truth", field("Family", family, "/model"), truth),
    section(
      "The experiment",
      field("Sample sizes", sizes, "/sample_sizes"),
      field("Samples of each size", replications, "/replications"),
      coverage.element,
      more,
      h("button.primary", "Run the simulation"),
    ),
  );

  function showTruth(values) {
    const { parameters, known, smoothing } = families.get(family.value);
    const constants = known.filter((name) => MODEL_CONSTANTS.includes(name));
    const fields = [...parameters, ...constants.map((name) => ({ name, shape: "number" }))].map(
      ({ name, shape, range }) => {
        const value =
          values[name] === null
            ? "∞"
            : JSON.stringify(values[name] ?? startingTruth(family.value)[name]);
        const input = textInput({ name, value, "data-shape": shape });
        return field(
          [name, " ", h("code", { "aria-hidden": "true" }, range)],
          input,
          `/model/parameters/${name}`,
        );
      },
    );
    fill(truth, fields);
    optionFields.find(({ dataset }) => dataset.pointer === "/smoothing").hidden = !smoothing;
  }

  function write(request) {
    family.value = request.model.family;
    showTruth(request.model.parameters);
    sizes.value = request.sample_sizes.join(", ");
    replications.value = request.replications;
    coverage.input.checked = request.include.includes("intervals");
    quantiles.value = [request.quantiles ?? []].flat().join(", ");
    for (const input of options) input.value = request[input.name] ?? "";
    more.open = "censor_at" in request || quantiles.value !== "";
  }

  function read() {
    const named = (inputs, reader) =>
      Object.fromEntries(inputs.map((input) => [input.name, reader(input)]));
    return {
      model: {
        family: family.value,
        parameters: named([...truth.querySelectorAll("input")], readParameter),
      },
      sample_sizes: readNumbers(sizes),
      replications: readNumber(replications),
      quantiles: readNumbers(quantiles),
      include: coverage.input.checked ? ["plot", "intervals"] : ["plot"],
      ...named(
        options.filter((input) => !input.closest("[hidden]")),
        readNumber,
      ),
    };
  }

  return { element, read, write };
}

function readParameter(input) {
  if (INFINITY.test(input.value.trim())) return null;
  if (input.dataset.shape === "number")
    return readNumber(input) ?? refuse(input, "Enter a number.");
  try {
    return JSON.parse(input.value);
  } catch {
    return refuse(
      input,
      `Write this ${input.dataset.shape} as JSON, such as ${input.defaultValue}.`,
    );
  }
}
