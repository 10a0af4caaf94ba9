// A small SVG chart.
import { clamp } from "./maths.js";
import { shape, written } from "./text.js";

const [WIDTH, TOP, BOTTOM, LETTER] = [260, 6, 20, 6.4];

/** Evenly spaced on the page, or with `log` by ratio. */
export class Axis {
  constructor(low, high, log = false) {
    Object.assign(this, { low, high: high > low ? high : low + (Math.abs(low) || 1) });
    this.log = log && low > 0 && high / low > 20;
  }

  share(value) {
    const scale = this.log ? (y) => Math.log(Math.max(y, Number.MIN_VALUE)) : (y) => y;
    return (scale(value) - scale(this.low)) / (scale(this.high) - scale(this.low));
  }

  at(share) {
    const { low, high } = this;
    return this.log ? low * (high / low) ** share : low + share * (high - low);
  }

  /** At most `most` pairs of a round value and its label. */
  ticks(most, leastStep = 0) {
    if (this.log && this.high / this.low < 300) {
      const first = 10 ** Math.floor(Math.log10(this.low));
      return [1, 3, 10, 30, 100, 300, 1000]
        .map((multiple) => [multiple * first, written(multiple * first, first)])
        .filter(([value]) => value >= this.low && value <= this.high);
    }
    const [low, high] = [this.low, this.high].map((y) => (this.log ? Math.log10(y) : y));
    const rough = Math.max((high - low) / (most - 0.01), this.log ? 1 : leastStep);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
    const first = Math.ceil(low / step - 1e-9);
    const length = Math.floor(high / step + 1e-9) - first + 1;
    return Array.from({ length }, (_, k) => {
      const value = this.log ? 10 ** ((first + k) * step) : (first + k) * step;
      return [value, written(value, this.log ? value : step)];
    });
  }
}

export class Chart {
  constructor(label, height) {
    this.height = height;
    const viewBox = `0 0 ${WIDTH} ${height}`;
    this.node = shape("svg", { viewBox, role: "img", "aria-label": label });
  }

  /** Start again, with these axes and their [value, label] ticks. */
  frame(across, up, ticksAcross, ticksUp) {
    const longest = Math.max(0, ...ticksUp.map(([, label]) => label.length));
    Object.assign(this, { across, up, left: 8 + LETTER * longest });
    this.node.replaceChildren();
    for (const [value, label] of ticksUp) {
      this.rule("grid", value);
      this.add("text", { x: this.left - 4, y: this.y(value) + 4, "text-anchor": "end" }, label);
    }
    this.rule("axis", up.low);
    let free = 0;
    for (const [value, label] of ticksAcross) {
      const [x, half] = [this.x(value), (LETTER * label.length) / 2];
      const middle = clamp(x, half, WIDTH - half);
      this.add("path", { class: "axis", d: `M${x},${this.height - BOTTOM}v4` });
      if (middle - half < free) continue;
      this.add("text", { x: middle, y: this.height - 4, "text-anchor": "middle" }, label);
      free = middle + half + 4;
    }
  }

  x(value) {
    return this.left + clamp(this.across.share(value), 0, 1) * (WIDTH - 8 - this.left);
  }

  y(value, beyond = 0) {
    return (
      TOP + (1 - clamp(this.up.share(value), -beyond, 1 + beyond)) * (this.height - TOP - BOTTOM)
    );
  }

  add(tag, attributes, ...children) {
    this.node.append(shape(tag, attributes, ...children));
  }

  path(style, points) {
    const d = points
      .map(([x, y]) => `${this.x(x).toFixed(2)},${this.y(y, 50).toFixed(2)}`)
      .join("L");
    // An inner viewport cuts off what leaves the axes, which must not be drawn as level.
    const [y, height] = [TOP - 1, this.height - TOP - BOTTOM + 2];
    const view = { y, width: WIDTH, height, viewBox: `0 ${y} ${WIDTH} ${height}` };
    this.add("svg", view, shape("path", { class: style, d: `M${d}` }));
  }

  box(style, left, right, bottom, top) {
    const [x, y] = [this.x(left), this.y(top)];
    const [width, height] = [this.x(right) - x, this.y(bottom) - y];
    this.add("rect", { class: style, x, y, width, height });
  }

  dot(style, x, y) {
    this.add("circle", { class: style, cx: this.x(x), cy: this.y(y), r: 3.5 });
  }

  rule(style, y) {
    this.add("path", { class: style, d: `M${this.left},${this.y(y)}H${WIDTH - 8}` });
  }

  post(style, x) {
    this.add("path", { class: style, d: `M${this.x(x)},${TOP}V${this.height - BOTTOM}` });
  }

  /** Words at one side, with an arrow to what lies beyond it. */
  pointTo(side, words, style = "") {
    const [right, bottom] = [WIDTH - 8, this.height - BOTTOM - 4];
    const [x, y, anchor, text] = {
      left: [this.left, TOP + 8, "start", `← ${words}`],
      right: [right, TOP + 8, "end", `${words} →`],
      top: style
        ? [right, TOP + 8, "end", `${words} ↑`]
        : [this.left + 2, TOP + 8, "start", `↑ ${words}`],
      bottom: style
        ? [right, bottom, "end", `${words} ↓`]
        : [this.left + 2, bottom, "start", `↓ ${words}`],
    }[side];
    this.add("text", { class: `away ${style}`, x, y, "text-anchor": anchor }, text);
  }

  /** Lines at the limits, on the axis that is `across` or `up`. */
  limits(values, direction) {
    const axis = this[direction];
    const [under, over] = direction === "up" ? ["bottom", "top"] : ["left", "right"];
    const beyond = { [under]: [], [over]: [] };
    for (const value of values) {
      if (value < axis.low || value > axis.high)
        beyond[value < axis.low ? under : over].push(value);
      else if (direction === "up") this.rule("limit", value);
      else this.post("limit", value);
    }
    for (const [side, own] of Object.entries(beyond)) {
      if (own.length) this.pointTo(side, `limit ${own.join(" and ")}`, "of-limit");
    }
  }
}
