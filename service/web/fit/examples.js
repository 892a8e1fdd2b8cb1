// Worked examples. `options` fills the form.

export const EXAMPLES = [
  {
    title: "Repair times",
    file: "repairs.csv",
    credit: "Example: 80 repair times, generated from a gamma distribution.",
    options: { quantiles: "0.95" },
  },
  {
    title: "Rare defects",
    file: "defects.csv",
    credit: "Example: invented defect counts for 12 batches. With so few, smoothing matters.",
    options: { family: "poisson" },
  },
  {
    title: "Bearing lives",
    file: "bearings.csv",
    credit: "Example: lives generated from a Weibull, in a test that stops at 1,000 hours.",
    options: { family: "weibull", event: "failed", quantiles: "0.1" },
  },
  {
    title: "Response times",
    file: "latencies.csv",
    credit: "Example: cache hits and misses, generated from two lognormals.",
    options: { quantiles: "0.5, 0.99" },
  },
];
