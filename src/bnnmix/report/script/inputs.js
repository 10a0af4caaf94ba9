// From a setting to the networks' inputs: the twin of fitting/inputs/.
// A setting holds numbers, days since 1970, levels' positions, and null for a gap.
import { clamp, total } from "./maths.js";
import { trendColumns } from "./trend.js";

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

/** The standardised columns, and then the logarithms. */
function placeOf(map, encoded) {
  const [origins, units, centres, scales] = map.log_shapes;
  const logs = map.log_columns.map(
    (column, k) => (Math.asinh((encoded[column] - origins[k]) / units[k]) - centres[k]) / scales[k],
  );
  return [...standardise(map, encoded), ...logs];
}

function standardise(map, encoded) {
  return encoded.map((value, i) => {
    const relative = (value - map.origin[i]) / map.unit[i];
    const shaped = map.compressed[i] ? Math.asinh(relative) : relative;
    return (clamp(shaped, -LARGEST_INPUT, LARGEST_INPUT) - map.centre[i]) / map.scale[i];
  });
}

function withPowerTails({ log_columns: columns, power_tails: tails }, place) {
  return place.map((value, i) => {
    const k = tails ? columns.indexOf(i) : -1;
    if (k < 0) return value;
    const [within, reach] = [clamp(value, tails[0][k], tails[1][k]), tails[2][k]];
    return within + reach * Math.asinh((value - within) / reach);
  });
}

export function networkInputs(model, setting) {
  const encoded = encode(model.columns, setting);
  const standard = withPowerTails(model.map, placeOf(model.map, encoded));
  const { fourier_columns: columns, fourier_frequencies: frequencies } = model.map;
  const angles = columns.map((column, k) => standard[column] * frequencies[k]);
  const [lows, highs] = model.map.piece_ends;
  const pieces = model.map.piece_columns.map((column, k) =>
    clamp((2 * (standard[column] - lows[k])) / (highs[k] - lows[k]) - 1, -1, 1),
  );
  const fourier = [...angles.map(Math.sin), ...angles.map(Math.cos)];
  const { trend, polynomial, settings, level_counts: groupings } = model.map;
  const indicators = Array(total(groupings)).fill(0);
  const terms = [...(trend ? trendColumns(trend, encoded) : []), ...indicators];
  const optional = polynomial ? polynomialColumns(polynomial, standard) : [];
  const level = [settings?.findIndex((row) => row.every((x, i) => x === encoded[i])) ?? -1];
  return Float64Array.from([...standard, ...fourier, ...pieces, ...terms, ...optional, ...level]);
}

/** The twin of fitting/terms/polynomial.py. */
function polynomialColumns({ factors, centre, rotation, variances }, place) {
  const singles = factors.map(([a, b], k) => place[a] * (b < 0 ? 1 : place[b]) - centre[k]);
  const components = variances.map((_, j) => total(place.map((x, i) => x * rotation[i][j])));
  return [...singles, ...components];
}

/** The fewest columns to change, given each one's part of the squared distance to each home. */
function wayBack(homes, radius) {
  if (homes.some((parts) => total(parts) <= radius ** 2)) return [];
  const ways = homes.map((parts) => {
    const changed = [...parts.keys()].sort((a, b) => parts[b] - parts[a]);
    let left = 0;
    while (left + parts[changed.at(-1)] <= radius ** 2) left += parts[changed.pop()];
    return { changed, left };
  });
  return ways.sort((a, b) => a.changed.length - b.changed.length || a.left - b.left)[0].changed;
}

/** The positions of the inputs that put a setting outside the data, by reason. */
export function strangeness(model, setting) {
  const encoded = encode(model.columns, setting);
  const place = placeOf(model.map, encoded);
  const { low, high, landmarks, radius, sphere, weights, relations, owners } = model.domain;
  const inputs = (faulty) => [...new Set(owners.filter((_, i) => faulty(i)))];
  const broken = relations.filter(
    ([normal, level, slack]) =>
      Math.abs(total(normal.map((weight, i) => weight * encoded[i])) - level) > slack,
  );
  const partsFrom = (home) => home.map((value, i) => weights[i] * (value - place[i]) ** 2);
  let far = landmarks.length > 2 ? wayBack(landmarks.map(partsFrom), radius) : [];
  if (!far.length) far = wayBack([partsFrom(sphere[0])], sphere[1]);
  return {
    range: inputs((i) => place[i] < low[i] || place[i] > high[i]),
    relation: inputs((i) => broken.some((own) => own[3][i])),
    far: inputs((i) => far.includes(i)),
  };
}
