// What the page says about the current setting, and how its curves are scaled.
import { Axis, Chart } from "./chart.js";
import { classBands, Distribution } from "./prediction.js";
import { element, percent, written } from "./text.js";

const [BINS, MOST_CLASS_CURVES] = [64, 6];

/** One numeric target: its range, its distribution, and the chance of passing the limits. */
export class NumberAnswer {
  constructor(target, networks, output, limitsChanged) {
    Object.assign(this, { target, networks, output });
    [this.least, this.middle, this.most] = ["low", "middle", "high"].map((name) =>
      element("span", { class: name }),
    );
    const ends = element("span", { class: "ends" }, this.least, " to ", this.most);
    this.summary = element(
      "p",
      { class: "answer" },
      element("span", { class: "name" }, target.name),
      element("strong", {}, this.middle),
      element("span", { class: "range" }, "9 times in 10: ", ends),
    );
    this.chart = new Chart(`How likely each value of ${target.name} is`, 100);
    this.boxes = ["at least", "at most"].map((words) => {
      const label = `${target.name} ${words}`;
      const box = element("input", { type: "number", step: "any", "aria-label": label });
      box.addEventListener("input", limitsChanged);
      return box;
    });
    this.chance = element("p", { class: "chance", "aria-live": "polite" });
    this.onBounds = element("p", { class: "quiet" });
    const limits = element(
      "div",
      { class: "limits" },
      element("label", {}, "Must be at least", this.boxes[0]),
      element("label", {}, "and at most", this.boxes[1]),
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
    const [least, most] = this.boxes.map((box) => box.valueAsNumber);
    const passing = [Number.isNaN(least) ? -Infinity : least, Number.isNaN(most) ? Infinity : most];
    const limits = passing.filter(Number.isFinite);
    this.#showChance(dist, passing, limits);
    const piles = target.ends
      .filter((bound) => bound !== null && dist.between(bound, bound) >= 0.005)
      .map((bound) => `Exactly ${written(bound, 0)}: ${percent(dist.between(bound, bound))}.`);
    this.onBounds.textContent = piles.join(" ");
    this.#draw(dist, passing, limits);

    const ends = [...target.span, ...band.filter(Number.isFinite)];
    const axis = this.#axis(Math.min(...ends), Math.max(...ends));
    this.view = { axis, ticks: axis.ticks(5, target.step), limits, colours: ["c0"] };
  }

  #showChance(dist, [least, most], limits) {
    const chance = element("strong", {}, percent(dist.between(least, most)));
    let words = ["Chance that one result passes: ", chance];
    if (!limits.length) words = ["Type a limit to see the chance of passing it."];
    const { inferred, ends } = this.target;
    if (
      (inferred[0] && least <= ends[0] && limits.includes(least)) ||
      (inferred[1] && most >= ends[1] && limits.includes(most))
    ) {
      const caveat = "Only a bound or scale that the fit chose rules out results beyond this limit";
      words = limits.length > 1 ? [...words, `. ${caveat}.`] : [`${caveat}, so it cannot tell.`];
    }
    if (least > most) words = ["The lower limit is above the upper one."];
    this.chance.replaceChildren(...words);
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
    for (const limit of limits) chart.post("limit", limit);
  }
}

/** The probability of each class. */
export class ClassAnswer {
  constructor(target, networks) {
    Object.assign(this, { target, networks });
    this.choice = element("strong");
    this.sureness = element("span", { class: "range" });
    const name = element("span", { class: "name" }, target.name);
    this.summary = element("p", { class: "answer" }, name, this.choice, this.sureness);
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
    const listed = ranked.slice(0, MOST_CLASS_CURVES).sort((a, b) => a - b);
    this.drawn = classes.length === 2 ? [1] : listed;
    const colour = (label) => (this.drawn.includes(label) ? `c${this.drawn.indexOf(label)}` : "");
    const rows = listed.map((label) => {
      const [low, mean, high] = bands[label];
      const bar = element("span", { class: `meter ${colour(label)}` });
      const doubt = `could be ${percent(low)} to ${percent(high)}`;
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
    const ticks = [0, 0.5, 1].map((share) => [share, `${100 * share} %`]);
    this.view = { axis: new Axis(0, 1), ticks, limits: [], colours: this.drawn.map(colour) };
  }
}
