// The simulation that shows how far a fit can be trusted at its own sample size.

// An audit is kept short: fewer samples when they are large, or slow to fit as a mixture's are.
const DRAWS = 2_000_000;
const REPLICATIONS = { least: 200, most: 4000 };
const MOST_QUICK_PARAMETERS = 3;
const REPRODUCED = ["weights", "threshold", "components"];

/** `options` and `design` are the fit's estimator options and its other columns and constants. */
export function auditOf(fit, options, design) {
  const { family, parameters } = fit.mle ?? fit.map;
  const n = Math.max(Math.round(fit.n), 1);
  const sizes = [n / 4, n / 2, n, 2 * n].map(Math.round).filter((size) => size >= Math.min(n, 5));
  const affordable = fit.parameter_count > MOST_QUICK_PARAMETERS ? 0 : Math.round(DRAWS / n);
  const replications = Math.min(Math.max(affordable, REPLICATIONS.least), REPLICATIONS.most);
  const lost = design
    .filter(
      ([role, value]) =>
        !REPRODUCED.includes(role) && !(role === "trials" && +value === parameters.trials),
    )
    .map(([role]) => `\`${role}\``);
  const detail =
    `It draws complete samples that are all alike, without your ${lost.join(" and ")}. ` +
    "Your own estimates may stray further. For a test that stops at one time, set “Censor above”.";
  return {
    request: {
      model: { family, parameters },
      sample_sizes: [...new Set(sizes)],
      replications,
      include: ["plot", "intervals"],
      ...Object.fromEntries(options),
    },
    ownSize: n,
    warnings: lost.length ? [{ code: "simplified_audit", detail }] : [],
  };
}
