// The service's warnings, each under a plain headline.

import { h } from "./dom.js";

const HEADLINES = {
  zero_count: "The MLE calls something impossible only because it was not seen",
  limit_reached: "A parameter is at its limit",
  no_mle: "These data have no maximum-likelihood estimate",
  no_map: "These data have no MAP estimate",
  not_converged: "An estimate could not be verified",
  poor_fit: "This family fits the data poorly",
  rows_skipped: "Some rows were left out",
  irregular: "The usual theory does not hold here",
  no_interval: "An interval is missing",
  no_standard_error: "A standard error is missing",
  overflow: "A figure is too large to write",
  out_of_range: "A figure is too large or too small to write",
  rounded_draws: "This truth is beyond a computer’s precision",
  improper_posterior: "There is no credible interval",
  subsampled: "Only part of the data was tested",
  failures: "Some samples gave no estimate",
  heavy_tail: "A few wild estimates dominate",
  infinite_bias: "These averages mean nothing",
  missing_intervals: "Some samples gave no interval",
  impossible: "No class can produce this point",
  atypical: "This point is unlike every class",
  features_missing: "Some features were left out",
  unseen_labels: "Some labels were never seen in training",
  passed_over: "A family that ranks higher was passed over",
  simplified_audit: "This audit is simpler than your data",
};

/** The service writes `code` between backticks. */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}

export function notices(warnings) {
  const distinct = new Map(warnings.map((warning) => [warning.detail, warning.code]));
  return Array.from(distinct, ([detail, code]) =>
    h("div.notice", h("strong", HEADLINES[code] ?? "Take note"), h("p", prose(detail))),
  );
}
