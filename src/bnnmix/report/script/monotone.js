// Predictions that obey the directions: the twin of fitting/monotone/.
import { clamp, total } from "./maths.js";
import { Distribution } from "./prediction.js";

const OPEN = [null, null];
const STANDARD = { transform: "none", ends: OPEN, innerEnds: OPEN, centre: 0, scale: 1, step: 0 };
const medianOf = (components) => new Distribution(components, STANDARD).quantile(0.5);

/** The knots that a bisection passes, each with its weight in the value there. */
function pathTo(value, { knots, sign }) {
  if (value === null) return [{ knot: null, weight: 1 }];
  const path = [];
  let [low, high] = [-1, knots.length];
  while (high - low > 1) {
    const index = (low + high) / 2;
    const above = value >= knots[index];
    path.push({ index, knot: knots[index], isFloor: above === sign > 0 });
    if (above) low = index;
    else high = index;
  }
  const between = (value - knots[low]) / (knots[high] - knots[low]);
  const place = clamp(low + (Number.isNaN(between) ? 0 : between), 0, knots.length - 1);
  return path.map((node) => ({ ...node, weight: Math.max(1 - Math.abs(node.index - place), 0) }));
}

/** `values` has a list for each place, and the last path's knots change fastest. */
function clipped(values, paths) {
  const result = values.map((own) => [...own]);
  let stride = values.length;
  for (const path of paths) {
    stride /= path.length;
    result.forEach((own, place) => {
      const level = Math.floor(place / stride) % path.length;
      path.slice(0, level).forEach(({ isFloor }, earlier) => {
        result[place - (level - earlier) * stride].forEach((bound, k) => {
          own[k] = (isFloor ? Math.max : Math.min)(own[k], bound);
        });
      });
    });
  }
  return result;
}

function interpolated(values, places) {
  return values[0].map((_, k) => total(places.map(({ weight }, i) => weight * values[i][k])));
}

/** Each draw's mean, over the components of its noise. */
function drawMeans({ weights, means }, draws) {
  const found = Array(draws).fill(0);
  means.forEach((mean, k) => {
    found[Math.floor((k * draws) / means.length)] += draws * weights[k] * mean;
  });
  return found;
}

function withMeans(components, wanted) {
  const [old, { means }] = [drawMeans(components, wanted.length), components];
  const shift = (draw) => wanted[draw] - old[draw];
  const moved = means.map((mean, k) => mean + shift(Math.floor((k * old.length) / means.length)));
  return { ...components, means: moved };
}

/** It answers as `Networks` does, from what its own `hidden` gives. */
export class Monotone {
  constructor(networks, directions) {
    Object.assign(this, { networks, directions });
  }

  hidden(setting, hiddenAt) {
    const paths = this.directions.map((own) => pathTo(setting[own.input], own));
    let places = [{ setting, weight: 1 }];
    paths.forEach((path, axis) => {
      places = places.flatMap((place) =>
        path.map(({ knot, weight }) => ({
          setting: place.setting.with(this.directions[axis].input, knot),
          weight: place.weight * weight,
        })),
      );
    });
    const layers = places.map((place) => hiddenAt(place.setting));
    return { paths, places, layers, here: hiddenAt(setting) };
  }

  logits({ paths, places, layers }) {
    const odds = layers.map((own) => this.networks.logits(own).map(([no, yes]) => yes - no));
    return interpolated(clipped(odds, paths), places).map((value) => [0, value]);
  }

  components({ paths, places, layers, here }, output) {
    const parts = layers.map((own) => this.networks.components(own, output));
    const free = parts.map((own) => drawMeans(own, here.length));
    const means = clipped(free, paths);
    const medians = parts.map((own, i) => [medianOf(withMeans(own, means[i]))]);
    const found = withMeans(this.networks.components(here, output), interpolated(means, places));
    const shift = interpolated(clipped(medians, paths), places)[0] - medianOf(found);
    return { ...found, means: found.means.map((mean) => mean + shift) };
  }
}
