// One card for each input: its curve, and the controls that set it.
import { Axis, Chart } from "./chart.js";
import { DAY, element, isoDate, written } from "./text.js";

const CURVE_POINTS = 25;

class Control {
  constructor(input, change) {
    Object.assign(this, { input, change });
    this.chart = new Chart(`The prediction as ${input.name} changes`, 140);
    this.head = element("div", { class: "head" }, element("span", { class: "name" }, input.name));
    const attributes = { class: "input", role: "group", "aria-label": input.name };
    this.node = element("div", attributes, this.head, this.chart.node);
  }

  beyond() {
    return false;
  }

  /** `series` has, for each line, its colour and a [low, middle, high] at each of `points`. */
  draw(points, series, { axis, ticks, limits }, current) {
    const { chart } = this;
    chart.frame(this.axis, axis, this.ticks(), ticks);
    for (const { colour, bands } of series) {
      const edge = (k) => points.map((x, i) => [x, bands[i][k]]);
      if (this.separate) {
        const half = (this.axis.high - this.axis.low) / Math.max(4 * points.length, 24);
        points.forEach((x, i) => {
          chart.box(`band ${colour}`, x - half, x + half, bands[i][0], bands[i][2]);
          chart.dot(`dot ${colour}`, x, bands[i][1]);
        });
      } else {
        chart.path(`band ${colour}`, [...edge(0), ...edge(2).reverse()]);
        chart.path(`line ${colour}`, edge(1));
      }
    }
    for (const limit of limits) {
      if (limit >= axis.low && limit <= axis.high) chart.rule("limit", limit);
    }
    for (const x of this.input.marks) {
      chart.add("path", { class: "mark", d: `M${chart.x(x)},${chart.y(axis.low)}v-5` });
    }
    if (current !== null) chart.post("current", current);
  }
}

class Choice extends Control {
  constructor(input, change) {
    super(input, change);
    this.separate = true;
    this.axis = new Axis(-0.5, input.levels.length - 0.5);
    const options = input.levels.map((level, value) => element("option", { value }, level));
    if (input.optional) options.push(element("option", { value: "" }, "(not recorded)"));
    this.menu = element("select", { "aria-label": input.name }, ...options);
    this.menu.addEventListener("input", () => change(this.menu.value ? +this.menu.value : null));
    this.head.append(this.menu);
  }

  points() {
    return [...this.input.levels.keys()];
  }

  ticks() {
    const room = Math.max(Math.floor(32 / this.input.levels.length), 5);
    const short = (letters) =>
      letters.length > room ? [...letters.slice(0, room - 1), "…"] : letters;
    return this.input.levels.map((level, i) => [i, short([...level]).join("")]);
  }

  show(value) {
    this.menu.value = value ?? "";
  }
}

class Quantity extends Control {
  constructor(input, change, box = { type: "number", step: "any" }) {
    super(input, change);
    const { name, low, high, step } = input;
    this.axis = new Axis(low, high);
    this.box = element("input", { ...box, "aria-label": name });
    if (input.optional) this.box.placeholder = "not recorded";
    // The slider counts steps, so that it stops at round values and at both ends.
    const [min, max] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
    this.slider = element("input", { type: "range", min, max, "aria-label": `${name}, slider` });
    this.slider.addEventListener("input", () => {
      change(Math.min(Math.max(this.slider.valueAsNumber * step, low), high));
    });
    this.box.addEventListener("input", () => {
      const value = this.typed();
      if (Number.isFinite(value)) change(value, this.box);
      else if (input.optional && !this.box.validity.badInput) change(null, this.box);
    });
    this.box.addEventListener("blur", () => this.show(this.value));
    this.head.append(this.box);
    this.node.append(this.slider);
  }

  typed() {
    return this.box.valueAsNumber;
  }

  asText(value) {
    const digits = Math.ceil(Math.log10(Math.abs(value) / this.input.step + 1)) + 1;
    return String(Number(value.toPrecision(Math.min(Math.max(digits, 4), 15))));
  }

  beyond(value) {
    const slack = 1e-6 * this.input.step;
    return value !== null && (value < this.input.least - slack || value > this.input.most + slack);
  }

  points(current) {
    const { low, high, step } = this.input;
    const count = Math.min(CURVE_POINTS, Math.round((high - low) / step) + 1);
    const even = Array.from({ length: count }, (_, k) => this.axis.at(k / Math.max(count - 1, 1)));
    const own = current !== null && current > low && current < high ? [current] : [];
    return [...even, ...own].sort((a, b) => a - b);
  }

  ticks() {
    const { low, high, step } = this.input;
    const longest = Math.max(...[low, high].map((end) => written(end, 10 * step).length));
    return this.axis.ticks(longest > 6 ? 4 : 6, step);
  }

  /** `typing` is the box that is being typed in, which must keep its text. */
  show(value, typing) {
    this.value = value;
    const text = value === null ? "" : this.asText(value);
    if (typing !== this.box) this.box.value = text;
    if (value !== null) this.slider.value = Math.round(value / this.input.step);
    this.slider.setAttribute("aria-valuetext", text || "not recorded");
  }

  draw(...parts) {
    super.draw(...parts);
    this.slider.style.setProperty("--start", `${this.chart.left / 2.6}%`);
  }
}

class Moment extends Quantity {
  constructor(input, change) {
    super(input, change, { type: input.step < 1 ? "datetime-local" : "date", step: 1 });
  }

  typed() {
    const time = this.box.valueAsNumber;
    return Number.isNaN(new Date(time).getTime()) || this.box.value.length > 19 ? NaN : time / DAY;
  }

  asText(days) {
    return isoDate(days, this.input.step < 1);
  }

  ticks() {
    const { low, high } = this.input;
    const label = (days) =>
      isoDate(days, high - low < 3)
        .replace("T", " ")
        .slice(0, 16);
    return [low, high].map((days) => [days, label(days)]);
  }
}

export function makeControl(input, change) {
  return new { category: Choice, number: Quantity, date: Moment }[input.kind](input, change);
}
