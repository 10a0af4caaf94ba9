// What the networks' outputs say about a target: the twin of predictive/.
import { clamp, normalCdf, total } from "./maths.js";

const WARPS = {
  none: { toZ: (y) => y, toY: (z) => z },
  log: { toZ: (y) => Math.log(Math.max(y, 0)), toY: Math.exp },
  logit: {
    toZ: (y) => -Math.log(1 / clamp(y, 0, 1) - 1),
    toY: (z) => 1 / (1 + Math.exp(-z)),
  },
};
const ON_GRID = 1e-9;

/** A mixture of Gaussians on the standardised scale, read in the target's own units. */
export class Distribution {
  constructor(components, target) {
    this.components = components;
    this.target = target;
    this.warp = WARPS[target.transform];
    const open = ([low, high]) => [low ?? -Infinity, high ?? Infinity];
    [this.low, this.high] = open(target.ends);
    // Before rounding, values beyond these are recorded as the ends.
    [this.innerLow, this.innerHigh] = open(target.innerEnds);
  }

  atMost(y) {
    if (y < this.low || y >= this.high) return Number(y >= this.high);
    return this.#massUpTo(y, (steps) => Math.floor(steps + ON_GRID) + 0.5);
  }

  below(y) {
    if (y <= this.low || y > this.high) return Number(y > this.high);
    return this.#massUpTo(y, (steps) => Math.ceil(steps - ON_GRID) - 0.5);
  }

  between(least, most) {
    return Math.max(this.atMost(most) - this.below(least), 0);
  }

  /** The same distribution under each of the `count` drawn networks. */
  byDraw(count) {
    const size = this.components.weights.length / count;
    return Array.from({ length: count }, (_, draw) => {
      const own = (name) => this.components[name].slice(draw * size, (draw + 1) * size);
      const weights = own("weights").map((weight) => weight * count);
      return new Distribution({ weights, means: own("means"), stds: own("stds") }, this.target);
    });
  }

  quantile(level) {
    const { means, stds } = this.components;
    let [left, right] = [Infinity, -Infinity];
    means.forEach((mean, k) => {
      left = Math.min(left, mean - 4 * stds[k]);
      right = Math.max(right, mean + 4 * stds[k]);
    });
    let [massLeft, massRight] = [0, 1];
    for (let halvings = 0; halvings < 60 && massRight - massLeft > 1e-3; halvings++) {
      const middle = (left + right) / 2;
      const mass = this.#cdf(middle);
      if (mass < level) [left, massLeft] = [middle, mass];
      else [right, massRight] = [middle, mass];
    }
    return this.#observe(left + ((right - left) * (level - massLeft)) / (massRight - massLeft));
  }

  /** The 5 %, 50 % and 95 % points. */
  band() {
    return [0.05, 0.5, 0.95].map((level) => this.quantile(level));
  }

  #massUpTo(y, edgeOfCell) {
    const { step, origin, centre, scale } = this.target;
    const edge = step
      ? origin + step * edgeOfCell((y - origin) / step)
      : clamp(y, this.innerLow, this.innerHigh);
    return this.#cdf((this.warp.toZ(edge) - centre) / scale);
  }

  #cdf(standard) {
    const { weights, means, stds } = this.components;
    let mass = 0;
    for (let k = 0; k < weights.length; k++) {
      mass += weights[k] * normalCdf((standard - means[k]) / stds[k]);
    }
    return mass;
  }

  #observe(standard) {
    const { step, origin, centre, scale } = this.target;
    const y = this.warp.toY(centre + scale * standard);
    if (y <= this.innerLow) return this.low;
    if (y >= this.innerHigh) return this.high;
    return step ? origin + step * Math.ceil((y - origin) / step - 0.5) : y;
  }
}

/**
 * For each class, the 5 % point, the mean and the 95 % point of its probability. A few draws can
 * pull the mean beyond those points, and the range then reaches as far.
 */
export function classBands(logitsOfDraws) {
  const draws = logitsOfDraws.map(softmax);
  return draws[0].map((_, label) => {
    const sorted = Float64Array.from(draws, (draw) => draw[label]).sort();
    const at = (level) => sorted[Math.round(level * (sorted.length - 1))];
    const mean = total(sorted) / sorted.length;
    return [Math.min(at(0.05), mean), mean, Math.max(at(0.95), mean)];
  });
}

export function softmax(logits) {
  const top = Math.max(...logits);
  const odds = Array.from(logits, (logit) => Math.exp(logit - top));
  const sum = total(odds);
  return odds.map((odd) => odd / sum);
}
