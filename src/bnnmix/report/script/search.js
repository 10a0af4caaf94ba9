// Looks for the best setting: from the best of some real rows, by ever smaller steps in each input.
import { strangeness } from "./inputs.js";
import { clamp, total } from "./maths.js";
import { classBands } from "./prediction.js";
import { passingAll } from "./specs.js";
import { element, percent } from "./text.js";

// A goal is pursued only among settings that pass this often, as in `optimize`.
const ENOUGH = 0.95;
const LIKELY = 0.5;
const [STARTS, SEARCHED_INPUTS, SWEEPS, PAUSE] = [3, 15, 3, 30];
const REACHES = [0.3, 0.1, 0.03, 0.01];

export class Search {
  constructor(profiler) {
    this.profiler = profiler;
    this.aims = profiler.answers.flatMap((answer) =>
      answer.target.classes
        ? answer.target.classes.map((name, label) => ({
            words: `the best chance of ${name}`,
            label,
          }))
        : [1, -1].map((sign) => {
            const words = `the ${sign > 0 ? "highest" : "lowest"} ${answer.target.name}`;
            return { words, answer, sign };
          }),
    );
    if (this.aims[0].answer) this.aims.unshift({ words: "the best chance of passing" });
    const options = this.aims.map(({ words }) => element("option", {}, words));
    this.menu = element("select", { "aria-label": "Aim" }, ...options);
    const button = element("button", { type: "button" }, "Find the best setting");
    button.addEventListener("click", () => this.#begin());
    this.outcome = element("p", { class: "quiet", "aria-live": "polite" });
    const aim = element("label", {}, "Aim for ", this.menu);
    this.node = element("div", { class: "search" }, aim, button, this.outcome);
  }

  stop() {
    clearTimeout(this.timer);
    this.outcome.textContent = "";
    this.node.setAttribute("aria-busy", "false");
  }

  #begin() {
    this.stop();
    this.aim = this.aims[this.menu.selectedIndex];
    this.limited = this.profiler.limited;
    const fault = this.profiler.answers.find((answer) => answer.unreadable)?.unreadable;
    const aimless = !this.limited.length && !this.aim.answer && this.aim.label === undefined;
    this.outcome.textContent = fault ?? (aimless ? "Type a limit, or choose another aim." : "");
    if (this.outcome.textContent) return;
    this.outcome.textContent = "Searching…";
    this.node.setAttribute("aria-busy", "true");
    this.#carryOn(this.#best());
  }

  #carryOn(work) {
    this.timer = setTimeout(() => {
      for (const end = performance.now() + PAUSE; performance.now() < end; ) {
        const { done, value } = work.next();
        if (done) return this.#finish(value);
      }
      this.#carryOn(work);
    });
  }

  #finish({ setting, chance, outside }) {
    this.profiler.setting = setting;
    this.profiler.update();
    this.profiler.root.dispatchEvent(new Event("change"));
    const among =
      this.limited.length && this.aim.answer ? ` that passes ${percent(ENOUGH)} of the time` : "";
    let words = `This is the best setting found${among}.`;
    if (this.limited.length && chance < LIKELY) {
      words = `No setting was found that is likely to pass. This comes closest, at ${percent(chance)}.`;
    } else if (among && chance < ENOUGH) {
      words = `No setting was found${among}, so this is the safest.`;
    }
    if (outside) {
      words =
        "With these inputs held, the search cannot stay within the data. This is only a guess.";
    }
    this.outcome.textContent = `${words} Confirm it by measuring.`;
  }

  /** A higher `score` is better. A setting outside the data loses to any inside. */
  #judged(setting) {
    const { aim, limited, profiler } = this;
    const outside = Object.values(strangeness(profiler.data.model, setting)).flat().length;
    const penalty = 10 * outside;
    const hidden = profiler.hiddenAt(setting);
    if (aim.label !== undefined) {
      const chance = classBands(profiler.answers[0].networks.logits(hidden))[aim.label][1];
      return { setting, outside, score: chance - penalty };
    }
    const place = (answer) => {
      const [low, high] = answer.target.span;
      const median = answer.distribution(hidden).quantile(0.5);
      return { median, width: high - low || 1, middle: (low + high) / 2 };
    };
    const chance = passingAll(limited, hidden, profiler.data);
    let score = chance;
    if (aim.answer && chance >= ENOUGH) {
      const { median, width, middle } = place(aim.answer);
      score = 3 + Math.atan((aim.sign * (median - middle)) / width);
    } else if (chance < 1e-3) {
      // Far from the limits the chance is flat, so the distance to them shows the way.
      const misses = limited.map((answer) => {
        const { median, width } = place(answer);
        return Math.abs(median - clamp(median, ...answer.passing)) / width;
      });
      score -= Math.atan(total(misses));
    }
    return { setting, chance, outside, score: score - penalty };
  }

  #fixed(index) {
    const { data, fractions } = this.profiler;
    return fractions.held.has(index) || data.inputs[index].kind === "date";
  }

  *#best() {
    const { data, fractions, setting } = this.profiler;
    const free = data.order.filter((index) => !this.#fixed(index)).slice(0, SEARCHED_INPUTS);
    const starts = [this.#judged(setting)];
    for (const row of data.rows) {
      const taken = (own, i) => (row[i] === null ? own : fractions.moved(own, i, row[i]));
      // Each fraction disturbs those before it, so a second pass comes closer to the row's recipe.
      starts.push(this.#judged([...free, ...free].reduce(taken, setting)));
      yield;
    }
    const ends = [];
    for (const start of starts.sort((a, b) => b.score - a.score).slice(0, STARTS)) {
      ends.push(yield* this.#climbed(start, free));
    }
    return ends.sort((a, b) => b.score - a.score)[0];
  }

  *#climbed(start, free) {
    let best = start;
    for (const reach of REACHES) {
      for (let sweep = 0, before = null; sweep < SWEEPS && before !== best; sweep++) {
        before = best;
        for (const index of free) {
          for (const value of this.#nearby(index, best.setting[index], reach)) {
            const tried = this.#judged(this.profiler.fractions.moved(best.setting, index, value));
            if (tried.score > best.score + 1e-6) best = tried;
            yield;
          }
        }
      }
    }
    return best;
  }

  #nearby(index, value, reach) {
    const { levels, low, high, step } = this.profiler.data.inputs[index];
    if (levels) return reach > 0.05 ? [...levels.keys()].filter((level) => level !== value) : [];
    const [from, length] = [value ?? (low + high) / 2, Math.max(reach * (high - low), step)];
    const rounded = (moved) => clamp(Math.round(moved / step) * step, low, high);
    return [from - length, from + length].map(rounded).filter((own) => own !== value);
  }
}
