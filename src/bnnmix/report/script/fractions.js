// Inputs that add up to a fixed total.
import { clamp, total } from "./maths.js";
import { series } from "./text.js";

export class Fractions {
  constructor(sums, start) {
    // `shares` outlasts a move that leaves the others at zero, so that going back restores them.
    Object.assign(this, { sums, held: new Set(), shares: [...start] });
  }

  /** The other fractions of an input's sum that may move, and how much is left for it and them. */
  #partners(setting, index) {
    const sum = this.sums.find(({ members }) => members.includes(index));
    if (!sum) return null;
    const others = sum.members.filter((member) => member !== index);
    const kept = others.filter((member) => this.held.has(member));
    const room = Math.max(sum.total - total(kept.map((member) => setting[member])), 0);
    return { sum, kept, room, free: others.filter((member) => !this.held.has(member)) };
  }

  /**
   * The setting with one input changed. If that is a fraction, those of its sum that are not held
   * make up the difference in proportion, and it stops where they run out.
   */
  moved(setting, index, value) {
    const next = setting.with(index, value);
    const { free, room } = this.#partners(setting, index) ?? {};
    if (!free) return next;
    if (!free.length) return setting;
    next[index] = clamp(value, 0, room);
    const shares =
      [setting, this.shares]
        .map((own) => free.map((member) => own[member]))
        .find((own) => total(own) > 1e-9 * room) ?? free.map(() => 1);
    free.forEach((member, k) => {
      next[member] = (shares[k] / total(shares)) * (room - next[index]);
    });
    return next;
  }

  /** The same for a move by the reader, with the reason if the input stopped short of `value`. */
  choose(setting, index, value, inputs) {
    const next = this.moved(setting, index, value);
    const { sum, kept, free, room } = this.#partners(setting, index) ?? {};
    if (!sum) return [next, ""];
    if (free.some((member) => setting[member] > 1e-9 * room)) this.shares = setting;
    if (Math.abs(next[index] - value) <= 1e-9 * sum.total) return [next, ""];
    const adding = `the fractions add up to ${Number(sum.total.toPrecision(4))}`;
    const names = series(kept.map((member) => inputs[member].name));
    const holding = kept.length ? `, and ${names} ${kept.length > 1 ? "are" : "is"} held` : "";
    const why = value < 0 && free.length ? "a fraction is never below 0" : adding + holding;
    return [next, why];
  }
}
