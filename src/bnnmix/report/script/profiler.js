// The "What if" section: ties the controls to the networks.
import { Address } from "./address.js";
import { ClassAnswer, NumberAnswer } from "./answers.js";
import { Batch } from "./batch.js";
import { makeControl } from "./controls.js";
import { Fractions } from "./fractions.js";
import { networkInputs, strangeness } from "./inputs.js";
import { Monotone } from "./monotone.js";
import { Networks } from "./network.js";
import { Search } from "./search.js";
import { passingAll } from "./specs.js";
import { element, percent, series } from "./text.js";

const LEADING_INPUTS = 15;
// Curves are worked out in slices of this many milliseconds, so that the controls stay quick.
const SLICE = 12;
const WARNINGS = {
  range: (names) => `what was tried does not reach this ${names}`,
  relation: (names) => `this breaks a relation between ${names} that every row obeys`,
  far: (names) => `no row is near this combination of ${names}`,
};

class Profiler {
  constructor(data, root) {
    Object.assign(this, { data, root, setting: data.start, stale: new Set(), curves: new Map() });
    this.fractions = new Fractions(data.sums, data.start);
    this.networks = new Networks(data.networks);
    const { directions } = data.model;
    this.monotone = directions.length ? new Monotone(this.networks, directions) : null;
    const model = this.monotone ?? this.networks;
    this.answers = data.targets.map((target, output) =>
      target.classes
        ? new ClassAnswer(target, model)
        : new NumberAnswer(target, model, output, data.targets.length > 1, () => {
            this.update();
            this.batch.limitsChanged();
          }),
    );
    [this.drawn] = this.answers;
    this.controls = data.inputs.map((input, index) =>
      makeControl(input, (value, typing) => this.change(index, value, typing), data.start[index]),
    );
    this.wanted = new Set(data.order.slice(0, LEADING_INPUTS));
    this.status = element("p", { class: "status" });
    this.passing = element("p", { class: "passing" });
    this.updates = 0;
    this.holds = this.addHolds();
    this.search = new Search(this);
    this.batch = new Batch(this);
    this.layOut();
    new Address(this).restore();
  }

  /** The targets that have a limit. */
  get limited() {
    return this.answers.filter((answer) => answer.passing?.some(Number.isFinite));
  }

  change(index, value, typing) {
    const [setting, why] = this.fractions.choose(this.setting, index, value, this.data.inputs);
    this.setting = setting;
    this.update(typing);
    if (why) this.controls[index].show(setting[index], typing, why);
  }

  /** A held input stays put in a search, and a held fraction also while another moves. */
  addHolds() {
    return this.data.inputs.map(({ name, kind }, index) => {
      const box = element("input", { type: "checkbox", "aria-label": `Hold ${name}` });
      box.addEventListener("input", () => {
        this.fractions.held[box.checked ? "add" : "delete"](index);
        this.update();
      });
      const hold = element("label", { class: "hold" }, box, " hold");
      if (kind !== "date") this.controls[index].node.append(hold);
      return box;
    });
  }

  layOut() {
    const { answers, data } = this;
    const cards = data.order.map((index) => this.controls[index].node);
    const grid = (nodes) => element("div", { class: "inputs" }, ...nodes);
    const main = element(
      "div",
      { class: "main" },
      this.search.node,
      this.tools(),
      grid(cards.slice(0, LEADING_INPUTS)),
    );
    if (cards.length > LEADING_INPUTS) {
      const rest = cards.slice(LEADING_INPUTS);
      const words = rest.length > 1 ? `${rest.length} more inputs` : "1 more input";
      main.append(element("details", {}, element("summary", {}, words), grid(rest)));
      const watcher = new IntersectionObserver((entries) => {
        for (const { target, isIntersecting } of entries) {
          this.wanted[isIntersecting ? "add" : "delete"](data.order[cards.indexOf(target)]);
        }
        this.schedule();
      });
      for (const card of rest) watcher.observe(card);
    }
    main.append(this.batch.node);
    const summaries = answers.map((answer) => answer.summary);
    // Below several answers, these two would be out of sight.
    summaries[answers.length > 1 ? "unshift" : "push"](this.passing, this.status);
    const side = element(
      "div",
      { class: answers.length > 1 ? "side several" : "side" },
      element("div", { class: "summary", "aria-live": "polite" }, ...summaries),
      ...answers.map((answer) => answer.detail),
    );
    this.root.replaceChildren(side, main);
  }

  tools() {
    const reset = element("button", { type: "button" }, "Back to the start");
    reset.addEventListener("click", () => {
      const { fractions, setting } = this;
      const start = this.data.start.map((value, i) => (fractions.held.has(i) ? setting[i] : value));
      this.setting = [...fractions.held].reduce(
        (own, i) => fractions.moved(own, i, setting[i]),
        start,
      );
      this.update();
    });
    if (this.answers.length === 1) return element("div", { class: "tools" }, reset);
    const options = this.data.targets.map(({ name }) => element("option", {}, name));
    const menu = element("select", { "aria-label": "Curves show" }, ...options);
    this.menu = menu;
    menu.addEventListener("input", () => {
      this.drawn = this.answers[menu.selectedIndex];
      this.curves.clear();
      this.update();
    });
    return element("div", { class: "tools" }, element("label", {}, "Curves show ", menu), reset);
  }

  hiddenAt(setting) {
    const free = (own) => this.networks.hidden(networkInputs(this.data.model, own));
    return this.monotone ? this.monotone.hidden(setting, free) : free(setting);
  }

  update(typing) {
    const hidden = this.hiddenAt(this.setting);
    this.search.stop();
    for (const answer of this.answers) answer.show(hidden);
    this.showPassing(hidden);
    this.controls.forEach((control, index) => {
      control.show(this.setting[index], typing);
      control.node.setAttribute("aria-busy", "true");
      this.stale.add(index); // those that were waiting keep their place in the queue
    });
    this.warn();
    this.updates++;
    this.schedule();
  }

  showPassing(hidden) {
    const { limited } = this;
    const words = limited.length > 1 ? "Chance of passing every limit: " : "Chance of passing: ";
    const untold = limited.some((answer) => answer.unguarded || answer.unreadable);
    const chance = untold ? "see the limits" : percent(passingAll(limited, hidden, this.data));
    this.passing.replaceChildren(...(limited.length ? [words, element("strong", {}, chance)] : []));
  }

  warn() {
    const { controls, data, setting } = this;
    const faulty = [...controls.keys()].filter(
      (index) => data.knowsRanges && controls[index].beyond(setting[index]),
    );
    const reasons = faulty.map((index) => {
      const { name, tried } = data.inputs[index];
      return `${name} was only tried from ${tried}`;
    });
    for (const [kind, inputs] of Object.entries(strangeness(data.model, setting))) {
      if (inputs.every((index) => faulty.includes(index))) continue;
      faulty.push(...inputs);
      reasons.push(WARNINGS[kind](series(inputs.map((index) => data.inputs[index].name))));
    }
    controls.forEach((control, index) => {
      control.node.classList.toggle("beyond", faulty.includes(index));
    });
    this.status.textContent = reasons.length
      ? `Outside the data: ${reasons.join("; ")}.`
      : "This setting is within the data.";
    this.status.classList.toggle("outside", reasons.length > 0);
  }

  schedule() {
    this.root.setAttribute("aria-busy", "true");
    this.timer ??= setTimeout(() => {
      this.timer = null;
      this.work ??= this.drawCurves();
      for (const end = performance.now() + SLICE; performance.now() < end; ) {
        if (this.work.next().done) {
          this.work = null;
          this.root.setAttribute("aria-busy", "false");
          return;
        }
      }
      this.schedule();
    });
  }

  /** Pauses after each point. A curve that was begun is finished, or none would move in a drag. */
  *drawCurves() {
    const next = () => [...this.stale].find((index) => this.wanted.has(index));
    for (let index = next(); index !== undefined; index = next()) {
      const { setting, drawn, updates } = this;
      const [control, points, bands] = [this.controls[index], [], []];
      for (const value of control.points(setting[index])) {
        const there = this.fractions.moved(setting, index, value);
        points.push(there[index]);
        bands.push(drawn.bands(this.hiddenAt(there)));
        yield;
      }
      if (drawn !== this.drawn) continue;
      const series = drawn.colours.map((colour, k) => ({
        colour,
        bands: bands.map((lines) => lines[k]),
      }));
      this.curves.set(control, { points, series, current: setting[index] });
      this.redraw(control);
      this.stale.delete(index);
      if (updates !== this.updates) this.stale.add(index);
      control.node.setAttribute("aria-busy", this.stale.has(index));
    }
  }

  /** The curves share an axis, so the others are drawn again if this one moves it. */
  redraw(changed) {
    const all = [...this.curves.values()].flatMap(({ series }) => series);
    const view = this.drawn.view(all.flatMap(({ bands }) => bands.flat()));
    const same = JSON.stringify(view) === this.lastView;
    this.lastView = JSON.stringify(view);
    for (const [control, curve] of this.curves) {
      if (control === changed || !same) control.draw(curve, view);
    }
  }
}

new Profiler(
  JSON.parse(document.getElementById("model").textContent),
  document.getElementById("profiler"),
);
