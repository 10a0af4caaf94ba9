// One card for each input: its curve, and the controls that set it.
import { DateBox, NumberBox } from "./boxes.js";
import { Axis, Chart } from "./chart.js";
import { element, isoDate, written } from "./text.js";

const CURVE_POINTS = 25;

class Control {
  constructor(input, change) {
    Object.assign(this, { input, change });
    this.chart = new Chart(`The prediction as ${input.name} changes`, 140);
    this.head = element("div", { class: "head" }, element("span", { class: "name" }, input.name));
    const attributes = { class: "input", role: "group", "aria-label": input.name };
    this.note = element("p", { class: "note", "aria-live": "polite" });
    this.node = element("div", attributes, this.head, this.note, this.chart.node);
  }

  beyond() {
    return false;
  }

  /** The input's range, and as far as a value that was typed outside it. */
  reaching(value) {
    const { low, high } = this.input;
    return new Axis(Math.min(low, value ?? low), Math.max(high, value ?? high));
  }

  /** `series` has, for each line, its colour and a [low, middle, high] at each of `points`. */
  draw({ points, series, current }, { axis, ticks, limits }) {
    const { chart } = this;
    if (!this.separate) this.axis = this.reaching(current);
    chart.frame(this.axis, axis, this.ticks(), ticks);
    for (const { colour, bands } of series) {
      const edge = (k) => points.map((x, i) => [x, bands[i][k]]);
      if (this.separate) {
        const half = (this.axis.high - this.axis.low) / Math.max(4 * points.length, 24);
        points.forEach((x, i) => {
          chart.box(`band ${colour}`, x - half, x + half, bands[i][0], bands[i][2]);
          if (bands[i][1] >= axis.low && bands[i][1] <= axis.high) {
            chart.dot(`dot ${colour}`, x, bands[i][1]);
          }
        });
      } else {
        chart.path(`band ${colour}`, [...edge(0), ...edge(2).reverse()]);
        chart.path(`line ${colour}`, edge(1));
      }
    }
    const values = series.flatMap(({ bands }) => bands.flat());
    if (Math.max(...values) > axis.high) chart.pointTo("top", "goes higher");
    if (Math.min(...values) < axis.low) chart.pointTo("bottom", "goes lower");
    chart.limits(limits, "up");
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
  constructor(input, change, start) {
    super(input, change);
    const { name, low, high, step } = input;
    this.entry = this.makeBox(() => {
      const { value } = this.entry;
      if (Number.isFinite(value) || (value === null && input.optional)) change(value, this);
      else this.note.textContent = `The prediction is still for ${this.asShown(this.value)}.`;
    });
    if (input.optional) this.entry.box.placeholder = "not recorded";
    // The slider counts steps, so that it stops at round values, at both ends, and at its start.
    this.slider = element("input", { type: "range", "aria-label": `${name}, slider` });
    this.slider.addEventListener("input", () => {
      const count = this.slider.valueAsNumber;
      const home = start !== null && count === Math.round(start / step);
      change(home ? start : Math.min(Math.max(count * step, low), high));
    });
    this.entry.box.addEventListener("blur", () => {
      if (this.entry.value !== this.value || this.entry.remark)
        this.show(this.value, null, this.why);
    });
    this.head.append(this.entry.node);
    this.node.append(this.slider);
  }

  makeBox(changed) {
    const { name, low, high, step } = this.input;
    return new NumberBox(name, [low, high], step, changed);
  }

  asShown(value) {
    return value === null ? "a gap" : this.asText(value);
  }

  asText(value) {
    const digits = Math.ceil(Math.log10(Math.abs(value) / this.input.step + 1)) + 1;
    // A value with few digits was typed or recorded so, and keeps them all.
    if (Number(value.toPrecision(10)) === Number(value.toPrecision(14))) {
      return String(Number(value.toPrecision(10)));
    }
    return String(Number(value.toPrecision(Math.min(Math.max(digits, 4), 15))));
  }

  beyond(value) {
    const slack = 1e-6 * this.input.step;
    return value !== null && (value < this.input.least - slack || value > this.input.most + slack);
  }

  points(current) {
    const { low, high, step } = this.input;
    const even = (first, last) => {
      const count = Math.min(CURVE_POINTS, Math.ceil((last - first) / step - 1e-9) + 1);
      return Array.from(
        { length: count },
        (_, k) => first + (k * (last - first)) / (count - 1 || 1),
      );
    };
    const here = current ?? low;
    const further = here < low ? even(here, low) : here > high ? even(high, here) : [here];
    return [...even(low, high), ...further].sort((a, b) => a - b);
  }

  ticks() {
    const { low, high } = this.axis;
    const longest = Math.max(
      ...[low, high].map((end) => written(end, 10 * this.input.step).length),
    );
    return this.axis.ticks(longest > 6 ? 4 : 6, this.input.step);
  }

  /** A box that is being typed in keeps its text. The note then says what is predicted. */
  show(value, typing, why = "") {
    Object.assign(this, { value, why });
    const text = value === null ? "" : this.asText(value);
    if (typing !== this) this.entry.text = text;
    this.note.textContent = why ? `It stops at ${text}: ${why}.` : (this.entry.remark ?? "");
    const [{ low, high }, { step }] = [this.reaching(value), this.input];
    this.slider.min = Math.floor(low / step + 1e-9);
    this.slider.max = Math.ceil(high / step - 1e-9);
    if (value !== null) this.slider.value = Math.round(value / this.input.step);
    this.slider.setAttribute("aria-valuetext", text || "not recorded");
  }

  draw(...parts) {
    super.draw(...parts);
    this.slider.style.setProperty("--start", `${this.chart.left / 2.6}%`);
  }
}

class Moment extends Quantity {
  makeBox(changed) {
    return new DateBox(this.input.name, this.input.step < 1, changed);
  }

  asText(days) {
    return isoDate(days, this.input.step < 1);
  }

  ticks() {
    const { low, high } = this.axis;
    const label = (days) =>
      isoDate(days, high - low < 3)
        .replace("T", " ")
        .slice(0, 16);
    return [low, high].map((days) => [days, label(days)]);
  }
}

export function makeControl(input, change, start) {
  const kinds = { category: Choice, number: Quantity, date: Moment };
  return new kinds[input.kind](input, change, start);
}
