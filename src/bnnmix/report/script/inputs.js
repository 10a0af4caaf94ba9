// From a setting to the networks' inputs: the twin of fitting/inputs/.
// A setting holds numbers, days since 1970, levels' positions, and null for a gap.
import { clamp, total } from "./maths.js";

const LARGEST_INPUT = 1e6;

function encodeColumn({ kind, fill, periods, limits, indicator }, value) {
  const gap = value === null;
  const flag = indicator ? [Number(gap)] : [];
  if (kind === "category") {
    const shares = gap ? fill : fill.map((_, level) => Number(level === value));
    return [...shares.slice(Number(fill.length === 2)), ...flag];
  }
  const cycles = periods.flatMap((period) => {
    const angle = (2 * Math.PI * value) / period;
    return gap ? [0, 0] : [Math.sin(angle), Math.cos(angle)];
  });
  return [gap ? fill[0] : value, ...cycles, ...Array(limits).fill(0), ...flag];
}

function encode(columns, setting) {
  return columns.flatMap((column, i) => encodeColumn(column, setting[i]));
}

function standardise(map, encoded) {
  return encoded.map((value, i) => {
    const relative = (value - map.origin[i]) / map.unit[i];
    const shaped = map.compressed[i] ? Math.asinh(relative) : relative;
    return (clamp(shaped, -LARGEST_INPUT, LARGEST_INPUT) - map.centre[i]) / map.scale[i];
  });
}

export function networkInputs(model, setting) {
  const standard = standardise(model.map, encode(model.columns, setting));
  const { fourier_columns: columns, fourier_frequencies: frequencies } = model.map;
  const angles = columns.map((column, k) => standard[column] * frequencies[k]);
  const [lows, highs] = model.map.piece_ends;
  const pieces = model.map.piece_columns.map((column, k) =>
    clamp((2 * (standard[column] - lows[k])) / (highs[k] - lows[k]) - 1, -1, 1),
  );
  const fourier = [...angles.map(Math.sin), ...angles.map(Math.cos)];
  return Float64Array.from([...standard, ...fourier, ...pieces]);
}

/** Why the setting is unlike the training rows, or null. */
export function strangeness(model, setting) {
  const encoded = encode(model.columns, setting);
  const standard = standardise(model.map, encoded);
  const { low, high, landmarks, radius, relations } = model.domain;
  if (standard.some((value, i) => value < low[i] || value > high[i])) return "range";
  const broken = ([normal, level, slack]) =>
    Math.abs(total(normal.map((weight, i) => weight * encoded[i])) - level) > slack;
  if (relations.some(broken)) return "relation";
  const distance = (row) => Math.sqrt(total(row.map((value, i) => (value - standard[i]) ** 2)));
  return landmarks.length > 2 && landmarks.every((row) => distance(row) > radius) ? "far" : null;
}
