// The forward pass of every sampled network: the twin of posterior/fitted.py.
import { clamp, normalCdf, total } from "./maths.js";
import { softmax } from "./prediction.js";

const ACTIVATIONS = {
  relu: (z) => Math.max(z, 0),
  erf: (z) => 2 * normalCdf(Math.SQRT2 * z) - 1,
  tanh: Math.tanh,
  silu: (z) => z / (1 + Math.exp(-z)),
  gelu: (z) => z * normalCdf(z),
};
const INTEGERS = { 8: Int8Array, 16: Int16Array, 32: Int32Array };
const square = (value) => value * value;
const levelOff = (value, limit) => value / Math.sqrt(1 + square(value / limit));

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes.buffer;
}

/** A matrix for each draw, whose last row is the bias. */
class Dense {
  constructor({ shape, bits, counts, units }) {
    [, this.rows, this.width] = shape;
    const [whole, unit] = [new INTEGERS[bits](bytesOf(counts)), new Float32Array(bytesOf(units))];
    this.weights = new Float64Array(whole.length);
    for (let i = 0; i < whole.length; i++) {
      this.weights[i] = whole[i] * unit[Math.floor(i / this.width)];
    }
    this.result = new Float64Array(this.width);
  }

  addRow(sums, draw, row, factor) {
    const { weights, width } = this;
    const start = (draw * this.rows + row) * width;
    for (let j = 0; j < width; j++) sums[j] += factor * weights[start + j];
  }

  /** The result is overwritten by the next call. */
  apply(draw, values) {
    this.result.fill(0);
    for (let row = 0; row < this.rows; row++) {
      this.addRow(this.result, draw, row, row < values.length ? values[row] : 1);
    }
    return this.result;
  }
}

export class Networks {
  constructor({ activation, layers, termColumns, fixedFeatures, means, outputs, levels, sources }) {
    Object.assign(this, { termColumns, fixedFeatures, sources });
    this.activate = ACTIVATIONS[activation];
    [this.first, ...this.later] = layers.map((layer) => new Dense(layer));
    this.means = new Dense(means);
    this.levels = levels && { ...levels, shifts: new Dense(levels.shifts) };
    this.outputs = outputs.map(({ root, noiseHead, batchVar, ...numbers }) => ({
      root: new Dense(root),
      noiseHead: noiseHead && new Dense(noiseHead),
      batchVar: batchVar && new Dense(batchVar),
      ...numbers,
    }));
    this.inputs = new Float64Array(this.first.rows - 1);
    this.firstSums = Array.from({ length: means.shape[0] }, (_, draw) =>
      this.first.apply(draw, this.inputs).slice(),
    );
  }

  /** Each draw's features: its last hidden layer, and then its terms' columns of `row`. */
  hidden(row) {
    const features = this.#lastLayers(row).map((values, draw) => {
      const terms = this.termColumns[draw].map((i) => (i < 0 ? 1 : row[i]));
      return terms.length ? Float64Array.of(...values, ...terms) : values;
    });
    const ofSource = this.sources.map(([column, sign]) => Number(row[column] * sign > 1e-6));
    return Object.assign(features, { setting: row.at(-1), ofSource });
  }

  /** Along a curve few inputs change, so only those are added. */
  #lastLayers(row) {
    const inputs = row.slice(0, this.inputs.length);
    const changed = [...inputs.keys()].filter((i) => inputs[i] !== this.inputs[i]);
    const layers = this.firstSums.map((sums, draw) => {
      for (const i of changed) this.first.addRow(sums, draw, i, inputs[i] - this.inputs[i]);
      const values = sums.map(this.activate);
      return this.later.reduce((last, layer) => layer.apply(draw, last).map(this.activate), values);
    });
    this.inputs = inputs;
    return layers;
  }

  /** With levels, a row ends with its position among the settings that have a shift, or −1. */
  logits(hidden) {
    const { setting } = hidden;
    return hidden.map((values, draw) => {
      const logits = this.means.apply(draw, values).slice();
      if (!this.levels) return logits;
      if (setting >= 0) this.levels.shifts.addRow(logits, draw, setting, 1);
      const unknown = setting < 0 ? this.levels.variances[draw] : 0;
      return logits.map((logit) => logit / Math.sqrt(1 + (Math.PI / 4) * unknown));
    });
  }

  /** One target's Gaussians, noise included. */
  components(hidden, output) {
    const { root, noiseHead, batchVar, noiseVar, sourceVars, noiseLimits, mostLatentVar } =
      this.outputs[output];
    const [weights, means, stds] = [[], [], []];
    hidden.forEach((values, draw) => {
      const mean = this.means.apply(draw, values)[output];
      const newBatch = batchVar ? batchVar.apply(draw, values.map(square))[0] : 0;
      const latent = total(root.apply(draw, values).map(square));
      const most = (mostLatentVar ?? Infinity) + this.#termsVar(root, draw, values);
      const further = total(hidden.ofSource.map((is, k) => is * sourceVars[draw][k]));
      const variance = noiseVar[draw] + further + newBatch + Math.min(latent, most);
      const linear = noiseHead?.apply(draw, values.subarray(0, noiseHead.rows - 1));
      const parts = linear ? this.#noise(linear, noiseLimits) : [[1, 0, 0]];
      for (const [share, offset, ownVariance] of parts) {
        weights.push(share / hidden.length);
        means.push(mean + offset);
        stds.push(Math.sqrt(variance + ownVariance));
      }
    });
    return { weights, means, stds };
  }

  #termsVar(root, draw, values) {
    const sums = new Float64Array(root.width);
    for (const row of this.fixedFeatures) root.addRow(sums, draw, row, values[row]);
    return total(sums.map(square));
  }

  /** The head's thirds give logits, offsets and log deviations; see model/noise.py. */
  #noise(linear, limits) {
    const { scale, ceiling, log_contrast: contrast, reach, rise } = limits;
    const count = linear.length / 3;
    const main = linear[2 * count];
    return softmax(linear.subarray(0, count)).map((share, m) => {
      if (limits.far_std && m === count - 1)
        return [share, limits.far_offset, square(limits.far_std)];
      const logStd = main + levelOff(linear[2 * count + m] - main, contrast);
      const std = scale * levelOff(Math.exp(clamp(logStd, -30, 11)), ceiling);
      const offset = linear[count + m];
      return [share, levelOff(offset, offset > 0 ? rise : reach), square(std)];
    });
  }
}
