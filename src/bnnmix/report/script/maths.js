// Abramowitz and Stegun 26.2.17; the error is below 1e-7.
export function normalCdf(z) {
  const t = 1 / (1 + 0.2316419 * Math.abs(z));
  const series =
    0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429)));
  const tail = 0.3989422804 * Math.exp((-z * z) / 2) * t * series;
  return z > 0 ? 1 - tail : tail;
}

// Abramowitz and Stegun 26.2.23; the error is below 5e-4.
export function normalQuantile(level) {
  const t = Math.sqrt(-2 * Math.log(Math.max(Math.min(level, 1 - level), 1e-300)));
  const z =
    t -
    (2.515517 + t * (0.802853 + t * 0.010328)) /
      (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
  return level < 0.5 ? -z : z;
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

export function total(values) {
  return values.reduce((sum, value) => sum + value, 0);
}
