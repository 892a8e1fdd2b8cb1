// Numbers and names as people read them.

export const ESTIMATORS = {
  mle: { label: "MLE", colour: "var(--series-0)" },
  map: { label: "MAP", colour: "var(--series-1)", dashes: "7 5" },
  unbiased: { label: "Unbiased", colour: "var(--series-2)", dashes: "0.1 5" },
};

const FAMILY_TITLES = {
  gev: "Generalized extreme value",
  "student-t": "Student’s t",
  "beta-binomial": "Beta-binomial",
  "log-logistic": "Log-logistic",
  "zero-inflated-poisson": "Zero-inflated Poisson",
  "generalized-pareto": "Generalized Pareto",
  "inverse-gaussian": "Inverse Gaussian",
  "inverse-wishart": "Inverse Wishart",
};

export function familyTitle(name) {
  return FAMILY_TITLES[name] ?? name[0].toUpperCase() + name.slice(1).replaceAll("-", " ");
}

/** `digits` significant digits, in scientific notation only when very large or small. */
export function number(value, digits = 4, keepsZeros = false) {
  if (value == null) return "–";
  if (Math.abs(value) === Infinity) return value > 0 ? "∞" : "−∞";
  const size = Math.abs(value);
  const isPlain = size === 0 || (size >= 1e-4 && size < 10 ** Math.max(10, digits));
  const wholeDigits = size < 1 ? 0 : Math.floor(Math.log10(size)) + 1;
  const trim = keepsZeros && value !== 0 && !(isPlain && Number.isInteger(value)) ? "" : "~";
  const format = isPlain ? `,.${Math.max(digits, wholeDigits)}${trim}r` : `.${digits - 1}${trim}e`;
  return d3.format(format)(value).replace("e+", "e").replace("e-", "e−");
}

/** Enough significant digits to tell `values` apart: 1000000.2 from 1000000.7, say. */
export function digitsFor(values) {
  const [low, high] = d3.extent(values.filter(Number.isFinite));
  if (!(high > low)) return 4;
  const shared = Math.log10(Math.max(-low, high) / (high - low));
  return Math.min(Math.max(Math.ceil(shared) + 2, 4), 16);
}

/** Never rounds to 0% or 100%, which would claim certainty. */
export function percent(share) {
  if (share == null) return "–";
  if (share > 0 && share < 0.001) return "< 0.1%";
  if (share < 1 && share > 0.999) return "> 99.9%";
  return d3.format(".1%")(share);
}

/** For a share that was chosen, such as a confidence level or an axis's tick. */
export function exactPercent(share) {
  return `${number(share * 100, 12)}%`;
}

export function counted(count, noun, plural = `${noun}s`) {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}

export function shortened(text, length = 24) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** The single numbers in a Model's parameters, as { name: "means[0]", keys: ["means", "0"] }. */
export function entriesOf(parameters, above = []) {
  return Object.entries(parameters).flatMap(([key, value]) => {
    const keys = [...above, key];
    if (value !== null && typeof value === "object") return entriesOf(value, keys);
    const name = keys.map((part, depth) => (depth ? `[${part}]` : part)).join("");
    return [{ name, keys, value }];
  });
}

/** "shape 2.5, rate 0.7". A null parameter is at its infinite limit. */
export function parameterList(parameters, most = 6) {
  const entries = entriesOf(parameters);
  const shown = entries
    .slice(0, most)
    .map(({ name, value }) => `${name} ${number(value ?? Infinity)}`);
  return shown.join(", ") + (entries.length > most ? ", …" : "");
}
