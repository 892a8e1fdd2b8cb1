// The simulation that shows how far a fit can be trusted at its own sample size.

// An audit is kept short: fewer samples when they are large, or when many parameters must be
// searched for. Those of labels and rows come from formulas.
const DRAWS = 2_000_000;
const FEWEST_REPLICATIONS = 200;
const REPLICATIONS_BY_SEARCHED = [4000, 4000, 4000, 1000];
const REPRODUCED = ["weights", "threshold", "components"];
const CENSORED_AT_FLAG = { event: 0, right_censored: 1 };

/** `options` are the fit's estimator options, and `data` is what its form read. */
export function auditOf(fit, options, data) {
  const { family, parameters } = fit.mle ?? fit.map;
  const n = Math.max(Math.round(fit.n), 1);
  const sizes = [n / 4, n / 2, n, 2 * n].map(Math.round).filter((size) => size >= Math.min(n, 5));
  const searched = (data.family?.observation ?? "number") === "number" ? fit.parameter_count : 0;
  const affordable = Math.min(REPLICATIONS_BY_SEARCHED[searched] ?? 0, Math.round(DRAWS / n));
  const request = {
    model: { family, parameters: { ...parameters } },
    sample_sizes: [...new Set(sizes)],
    replications: Math.max(affordable, FEWEST_REPLICATIONS),
    include: ["plot", "intervals"],
    ...Object.fromEntries(options),
  };
  const lost = [];
  for (const [role, value] of data.design) {
    const column = data.table.columns.find(({ reference }) => reference === value);
    if (role in CENSORED_AT_FLAG) {
      request.censor_at = stoppingPoint(data, column, CENSORED_AT_FLAG[role]);
      if (request.censor_at === undefined) lost.push(`\`${role}\``);
    } else if (role === "trials") {
      if (column) request.model.parameters.trials = Math.round(d3.mean(column.values)) || 1;
      const varies = column ? d3.deviation(column.values) : !("trials" in parameters);
      if (varies) lost.push("varying `trials`");
    } else if (!REPRODUCED.includes(role)) lost.push(`\`${role}\``);
  }
  const detail =
    `It draws its samples without your ${new Intl.ListFormat("en").format(lost)}, ` +
    "so your own estimates may behave quite differently.";
  return {
    request,
    ownSize: n,
    warnings: lost.length ? [{ code: "simplified_audit", detail }] : [],
  };
}

/** Where a test stopped, if every censored value lies there and no other lies beyond. */
function stoppingPoint({ table, columns: [{ values }] }, flags, censored) {
  const stops = new Set(values.filter((x, row) => x !== null && flags.values[row] === censored));
  const last = d3.max(values);
  return !table.truncated && stops.size === 1 && stops.has(last) ? last : undefined;
}
