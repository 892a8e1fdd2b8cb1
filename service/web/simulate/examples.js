// The worked example, and a plausible truth to start from in each family.

export const EXAMPLE = {
  request: {
    model: { family: "normal", parameters: { mean: 70, variance: 144 } },
    sample_sizes: [5, 10, 20, 50, 100],
    replications: 20000,
    include: ["plot", "intervals"],
  },
};

// prettier-ignore
const BY_NAME = {
  p: 0.3, trials: 20, concentration: 5, inflation: 0.3, rate: 2, size: 3,
  mean: 10, variance: 4, log_mean: 0, log_variance: 0.5, location: 0, scale: 1, shape: 2, df: 5,
  alpha: 2, beta: 5, lower: 0, upper: 1, threshold: 0,
  weights: [0.4, 0.6], means: [0, 5], variances: [1, 1], log_means: [0, 2], log_variances: [0.2, 0.2],
};

const SHARES = { p: { red: 0.6, green: 0.3, blue: 0.1 } };

// prettier-ignore
const BY_FAMILY = {
  gev: { shape: 0.1 },
  "generalized-pareto": { shape: 0.1 },
  categorical: SHARES,
  multinomial: SHARES,
  "multivariate-normal": { mean: [0, 0], covariance: [[1, 0.5], [0.5, 2]] },
};

export function startingTruth(family) {
  return { ...BY_NAME, ...BY_FAMILY[family] };
}
