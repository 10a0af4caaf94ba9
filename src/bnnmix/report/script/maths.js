// Abramowitz and Stegun 26.2.17; the error is below 1e-7.
export function normalCdf(z) {
  const t = 1 / (1 + 0.2316419 * Math.abs(z));
  const series =
    0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429)));
  const tail = 0.3989422804 * Math.exp((-z * z) / 2) * t * series;
  return z > 0 ? 1 - tail : tail;
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

export function total(values) {
  return values.reduce((sum, value) => sum + value, 0);
}
