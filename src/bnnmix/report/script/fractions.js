// Inputs that add up to a fixed total.
import { clamp, total } from "./maths.js";

/**
 * The setting with one input changed. If that is a fraction, those of its sum that are not held
 * make up the difference in proportion, and it stops where they run out.
 */
export function moved(setting, index, value, sums, held) {
  const next = setting.with(index, value);
  const sum = sums.find(({ members }) => members.includes(index));
  if (!sum) return next;
  const free = sum.members.filter((member) => member !== index && !held.has(member));
  if (!free.length) return setting;
  const others = total(free.map((member) => setting[member]));
  const kept = sum.members.filter((member) => member !== index && held.has(member));
  const room = Math.max(sum.total - total(kept.map((member) => setting[member])), 0);
  next[index] = clamp(value, 0, room);
  for (const member of free) {
    const share = others > 0 ? setting[member] / others : 1 / free.length;
    next[member] = share * (room - next[index]);
  }
  return next;
}
