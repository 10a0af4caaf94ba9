// Numbers and dates as people write them, and elements whose text is never read as markup.
import { clamp } from "./maths.js";

export const DAY = 86400000;

/** Rounded to the power of ten at or below `resolution`. */
export function written(value, resolution) {
  if (!Number.isFinite(value)) return "beyond any scale";
  const power = Math.floor(Math.log10(resolution || Math.abs(value) / 100 || 1) + 1e-9);
  const rounded = Math.round(value / 10 ** power) * 10 ** power || 0;
  const size = Math.abs(rounded);
  const digits = clamp(Math.floor(Math.log10(size || 1) + 1e-9) - power + 1, 1, 15);
  let style = { useGrouping: "min2", maximumFractionDigits: clamp(-power, 0, 20) };
  if (size >= 1e15 || (size && size < 1e-6)) {
    style = { notation: "scientific", maximumSignificantDigits: digits };
  } else if (size >= 1e7 && digits <= 4) {
    style = { notation: "compact", compactDisplay: "long", maximumSignificantDigits: digits };
  }
  const raised = (power) => power.replace(/./g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit] ?? "⁻");
  return rounded
    .toLocaleString("en-US", style)
    .replace(/E(.+)/, (_, exponent) => ` × 10${raised(exponent)}`)
    .replace("-", "−");
}

export function percent(share) {
  if (share < 0.001) return "under 0.1 %";
  if (share > 0.999) return "over 99.9 %";
  return `${(100 * share).toFixed(share < 0.01 || share > 0.99 ? 1 : 0)} %`;
}

export function series(words) {
  return new Intl.ListFormat("en-GB").format(words);
}

export function isoDate(days, withTime) {
  return new Date(Math.round(days * DAY)).toISOString().slice(0, withTime ? 19 : 10);
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}
