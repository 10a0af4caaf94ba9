// A box for a number. The browser's own steps by 1, follows the wheel, and reads 0,5 as 5.
import { DAY, element } from "./text.js";

const PLAIN = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const GROUPED = /^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/;

/** A comma is a decimal mark or parts thousands. If it can be either, the nearer to `span` counts. */
export function readNumber(typed, [low, high]) {
  const text = typed.replace(/[\s'’]/g, "").replace("−", "-");
  const away = (value) => Math.max(low / value, value / high, 1);
  const readings = [text.replace(",", "."), GROUPED.test(text) ? text.replaceAll(",", "") : ""]
    .filter((reading) => PLAIN.test(reading))
    .map(Number)
    .filter(Number.isFinite);
  const size = Math.max(Math.abs(low), Math.abs(high));
  const distance = (value) => (low > 0 ? away(value) : Math.abs(Math.log(Math.abs(value) / size)));
  return readings.sort((a, b) => distance(a) - distance(b))[0] ?? NaN;
}

/** A printed box would cut its text off, so the text stands beside it for the printer. */
class Box {
  constructor(attributes, changed) {
    this.box = element("input", { ...attributes, autocomplete: "off" });
    this.printed = element("span", { class: "printed" });
    this.node = element("span", { class: "box" }, this.box, this.printed);
    this.box.addEventListener("input", () => {
      this.printed.textContent = this.box.value;
      changed();
    });
  }

  set text(text) {
    this.box.value = text;
    this.printed.textContent = text;
  }
}

export class NumberBox extends Box {
  /** `changed` is called when the reader types, or steps with an arrow key. */
  constructor(label, span, step, changed) {
    // A phone's decimal keys have no minus.
    super({ inputmode: span[0] >= 0 ? "decimal" : "text", "aria-label": label }, changed);
    this.span = span;
    this.box.addEventListener("keydown", (event) => {
      const steps = { ArrowUp: 1, ArrowDown: -1, PageUp: 10, PageDown: -10 }[event.key];
      if (!steps || !Number.isFinite(this.value)) return;
      event.preventDefault();
      const next = this.value + steps * step;
      this.text = Math.abs(next) < 1e-9 * step ? "0" : String(Number(next.toPrecision(14)));
      changed();
    });
  }

  /** Null if the box is empty, and NaN if it holds no number. */
  get value() {
    return this.box.value.trim() ? readNumber(this.box.value, this.span) : null;
  }

  /** How a comma was taken, since the reader may have meant the other way. */
  get remark() {
    return this.box.value.includes(",") && Number.isFinite(this.value)
      ? `Read as ${this.value}.`
      : "";
  }
}

/** The same for a date, in days since 1970. */
export class DateBox extends Box {
  constructor(label, withTime, changed) {
    super({ type: withTime ? "datetime-local" : "date", step: 1, "aria-label": label }, changed);
  }

  get value() {
    if (!this.box.value) return this.box.validity.badInput ? NaN : null;
    const time = this.box.valueAsNumber;
    return Number.isNaN(new Date(time).getTime()) || this.box.value.length > 19 ? NaN : time / DAY;
  }
}
