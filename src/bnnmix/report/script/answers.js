// What the page says about the current setting, and how its curves are scaled.
import { NumberBox } from "./boxes.js";
import { Axis, Chart } from "./chart.js";
import { clamp } from "./maths.js";
import { classBands, Distribution } from "./prediction.js";
import { element, percent, written } from "./text.js";

const [BINS, MOST_CLASS_CURVES] = [64, 6];
// How far curves may stretch their axis, in its own lengths.
const FURTHEST = 1.5;
const cannotTell = ([low, , high]) => low < 0.1 && high > 0.9;

/** One numeric target: its range, its distribution, and the chance of passing the limits. */
export class NumberAnswer {
  constructor(target, networks, output, amongOthers, limitsChanged) {
    Object.assign(this, { target, networks, output, amongOthers });
    [this.least, this.middle, this.most] = ["low", "middle", "high"].map((name) =>
      element("span", { class: name }),
    );
    const ends = element("span", { class: "ends" }, this.least, " to ", this.most);
    this.caveat = element("span", { class: "caveat" });
    this.summary = element(
      "p",
      { class: "answer" },
      element("span", { class: "name" }, target.name),
      element("strong", {}, this.middle),
      element("span", { class: "range" }, "9 times in 10: ", ends),
      this.caveat,
    );
    this.chart = new Chart(`How likely each value of ${target.name} is`, 100);
    const [low, high] = target.span;
    const step = target.step || 10 ** Math.floor(Math.log10((high - low) / 40 || 1));
    this.boxes = ["at least", "at most"].map(
      (words) => new NumberBox(`${target.name} ${words}`, target.span, step, limitsChanged),
    );
    this.chance = element("p", { class: "chance", "aria-live": "polite" });
    this.onBounds = element("p", { class: "quiet" });
    const limits = element(
      "div",
      { class: "limits" },
      element("label", {}, "Lower limit", this.boxes[0].node),
      element("label", {}, "Upper limit", this.boxes[1].node),
    );
    const name = element("p", { class: "name" }, target.name);
    const parts = [name, this.chart.node, this.onBounds, limits, this.chance];
    this.detail = element("div", { class: "detail" }, ...parts);
  }

  distribution(hidden) {
    return new Distribution(this.networks.components(hidden, this.output), this.target);
  }

  bands(hidden) {
    return [this.distribution(hidden).band()];
  }

  show(hidden) {
    const { target } = this;
    const dist = this.distribution(hidden);
    const band = dist.band();
    [this.least, this.middle, this.most].forEach((node, k) => {
      node.textContent = this.#written(band[k], band[2] - band[0]);
    });
    const { passing } = this;
    const limits = passing.filter(Number.isFinite);
    this.caveat.textContent = this.#onLimitsAlone(band[1]);
    this.#showChance(dist, passing, limits);
    const piles = target.ends
      .filter((bound) => bound !== null && dist.between(bound, bound) >= 0.005)
      .map((bound) => `Exactly ${written(bound, 0)}: ${percent(dist.between(bound, bound))}.`);
    this.onBounds.textContent = piles.join(" ");
    this.#draw(dist, passing, limits);
    this.own = [...target.span, ...band.filter(Number.isFinite)];
  }

  /** The least and the most that pass. */
  get passing() {
    return this.boxes.map(({ value }, k) =>
      Number.isFinite(value) ? value : (k - 0.5) * Infinity,
    );
  }

  /** What is wrong with the limits as typed, if anything. */
  get unreadable() {
    if (this.boxes.some(({ value }) => Number.isNaN(value))) return "A limit is not a number.";
    return this.passing[0] > this.passing[1] ? "The lower limit is above the upper one." : "";
  }

  get colours() {
    return ["c0"];
  }

  /** One axis for all the curves. It holds their `values`, unless those would flatten the rest. */
  view(values) {
    const limits = this.passing.filter(Number.isFinite);
    const tight = this.#axis(Math.min(...this.own), Math.max(...this.own));
    const shares = values.map((value) => clamp(tight.share(value), -FURTHEST, 1 + FURTHEST));
    // Whole tenths keep the axis still under small moves.
    const reach = (excess) => Math.ceil(10 * Math.max(excess, 0)) / 10;
    const [least, most] = this.target.ends;
    const low = Math.max(tight.at(-reach(-Math.min(...shares))), least ?? -Infinity);
    const high = Math.min(tight.at(1 + reach(Math.max(...shares) - 1)), most ?? Infinity);
    const axis = new Axis(low, high, tight.log);
    return { axis, ticks: axis.ticks(5, this.target.step), limits };
  }

  #onLimitsAlone(median) {
    const [least, most] = this.target.measured;
    if (most !== null && median > most) {
      return "No result this high was measured. It rests on tests that were stopped before the end.";
    }
    return least !== null && median < least
      ? "No result this low was measured. It rests on results below a detection limit."
      : "";
  }

  /** Whether only a bound that the fit chose stands between a result and one of the limits. */
  get unguarded() {
    const { inferred, ends } = this.target;
    const [least, most] = this.passing;
    return (
      (inferred[0] && Number.isFinite(least) && least <= ends[0]) ||
      (inferred[1] && Number.isFinite(most) && most >= ends[1])
    );
  }

  #showChance(dist, [least, most], limits) {
    const chance = element("strong", {}, percent(dist.between(least, most)));
    const subject = this.amongOthers ? `${this.target.name} alone` : "one result";
    let words = [`Chance that ${subject} passes: `, chance];
    if (!limits.length) words = ["Type a limit to see the chance of passing it."];
    if (this.unguarded) {
      const caveat = "Only a bound or scale that the fit chose rules out results beyond this limit";
      words = limits.length > 1 ? [...words, `. ${caveat}.`] : [`${caveat}, so it cannot tell.`];
    }
    if (this.unreadable) words = [this.unreadable];
    this.chance.replaceChildren(
      ...words,
      ...this.boxes.map(({ remark }) => remark && ` ${remark}`),
    );
  }

  #written(value, width) {
    const { step, origin, transform } = this.target;
    if (step && width < 100 * step) {
      const exact = (unit) =>
        [step, origin].every((v) => Math.abs(v / unit - Math.round(v / unit)) < 1e-6);
      const power = 10 ** Math.floor(Math.log10(step));
      return written(value, [power, power / 10, power / 100].find(exact) ?? power / 1000);
    }
    const own = transform === "none" ? Infinity : Math.abs(value) / 10 || Infinity;
    return written(value, Math.min(width / 50, own));
  }

  #axis(low, high) {
    return new Axis(low, high, this.target.transform === "log");
  }

  /** The axis stays put while the distribution fits it, so that a move is seen as a move. */
  #follow(dist) {
    const [low, high] = [0.005, 0.995].map((level) => dist.quantile(level));
    const [left, right] = [low, high].map((end) => this.axis?.share(end));
    if (left >= 0 && right <= 1 && right - left > 0.25) return;
    const { step } = this.target;
    const tight = this.#axis(low, Math.min(high, 1e300));
    const ends = [Math.max(tight.at(-0.3), dist.low), Math.min(tight.at(1.3), dist.high)];
    this.axis = tight.log ? this.#axis(...ends) : new Axis(ends[0] - step / 2, ends[1] + step / 2);
  }

  /** Bars as [left, right, probability]. A grid's values get one each, or a whole number share one. */
  #bars(dist) {
    const { axis } = this;
    const { step, origin } = this.target;
    let edges = Array.from({ length: BINS + 1 }, (_, k) => axis.at(k / BINS));
    if (step && !axis.log) {
      const width = step * Math.ceil((axis.high - axis.low) / step / BINS);
      const first = origin + step * (Math.round((axis.low - origin) / step + 0.499) - 0.5);
      edges = edges.map((_, k) => first + k * width).filter((edge) => edge < axis.high + width);
    }
    const masses = edges.map((edge, k) => (k ? dist.atMost(edge) : dist.below(edge)));
    return edges.slice(1).map((right, k) => [edges[k], right, masses[k + 1] - masses[k]]);
  }

  #draw(dist, [least, most], limits) {
    this.#follow(dist);
    const { axis, chart } = this;
    const bars = this.#bars(dist);
    const tallest = Math.max(...bars.map((bar) => bar[2]));
    chart.frame(axis, new Axis(0, tallest), axis.ticks(5, this.target.step), []);
    for (const [left, right, mass] of bars) {
      const [middle, gap] = [(left + right) / 2, 0.08 * (right - left)];
      const style = middle >= least && middle <= most ? "bar" : "bar fails";
      chart.box(style, left + gap, right - gap, 0, Math.max(mass, 0));
    }
    chart.limits(limits, "across");
  }
}

/** The probability of each class. */
export class ClassAnswer {
  constructor(target, networks) {
    Object.assign(this, { target, networks, boxes: [] });
    this.choice = element("strong");
    this.sureness = element("span", { class: "range" });
    const name = element("span", { class: "name" }, target.name);
    this.caveat = element("span", { class: "caveat" });
    this.summary = element("p", { class: "answer" }, name, this.choice, this.sureness, this.caveat);
    this.detail = element("div", { class: "detail" });
  }

  bands(hidden) {
    const all = classBands(this.networks.logits(hidden));
    return this.drawn.map((label) => all[label]);
  }

  show(hidden) {
    const { classes } = this.target;
    const bands = classBands(this.networks.logits(hidden));
    const ranked = [...classes.keys()].sort((a, b) => bands[b][1] - bands[a][1]);
    this.choice.textContent = classes[ranked[0]];
    this.sureness.textContent = `with a chance of ${percent(bands[ranked[0]][1])}`;
    this.caveat.textContent = cannotTell(bands[ranked[0]]) ? "The model cannot tell here." : "";
    const listed = ranked.slice(0, MOST_CLASS_CURVES).sort((a, b) => a - b);
    this.drawn = classes.length === 2 ? [1] : listed;
    const colour = (label) => (this.drawn.includes(label) ? `c${this.drawn.indexOf(label)}` : "");
    const rows = listed.map((label) => {
      const [low, mean, high] = bands[label];
      const bar = element("span", { class: `meter ${colour(label)}` });
      const doubt = cannotTell(bands[label])
        ? "could be almost anything"
        : `could be ${percent(low)} to ${percent(high)}`;
      bar.style.width = `${100 * mean}%`;
      return element(
        "p",
        { class: "class" },
        element("span", { class: "name" }, classes[label]),
        element("strong", {}, percent(mean)),
        element("span", { class: "track" }, bar),
        element("span", { class: "quiet" }, percent(low) === percent(high) ? "" : doubt),
      );
    });
    const key = classes.length === 2 ? `the chance of ${classes[1]}` : "these classes, by colour";
    this.detail.replaceChildren(...rows, element("p", { class: "quiet" }, `Curves show ${key}.`));
    this.colours = this.drawn.map(colour);
  }

  view() {
    const ticks = [0, 0.5, 1].map((share) => [share, `${100 * share} %`]);
    return { axis: new Axis(0, 1), ticks, limits: [] };
  }
}
