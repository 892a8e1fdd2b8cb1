// The goodness-of-fit test. It refits many samples, so it never holds up the estimates.

import { Problem, call } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { counted, number } from "../shared/format.js";

const TESTS = { "anderson-darling": "Anderson–Darling", "likelihood-ratio": "Likelihood-ratio" };
const OWN_WARNINGS = ["poor_fit", "subsampled", "fractional_weights"];

/** Shows the verdict in `place`, and gives the warnings that the test adds. */
export async function testFit(request, place, signal) {
  fill(place, h("span.verdict", "Testing the fit…"));
  try {
    const { goodness_of_fit, warnings } = await call(request, signal);
    const isRejected = warnings.some(({ code }) => code === "poor_fit");
    fill(place, verdict(goodness_of_fit, isRejected));
    return warnings.filter(({ code }) => OWN_WARNINGS.includes(code));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    fill(place, h("span.verdict", { title: error.message }, "Not tested"));
    return [];
  }
}

function verdict(test, isRejected) {
  if (!test) return h("span.verdict", "Too little to test");
  const text = `${isRejected ? "Misfit" : "No misfit found"}, p = ${number(test.p_value, 2)}`;
  const title = `${TESTS[test.test]} test, on ${counted(test.refits, "refitted sample")}`;
  return h(`span.verdict.${isRejected ? "bad" : "good"}`, { title }, text);
}
