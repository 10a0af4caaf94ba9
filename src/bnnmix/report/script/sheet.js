// Rows as a spreadsheet copies or saves them, and the settings that they stand for.
import { readNumber } from "./boxes.js";
import { DAY, series } from "./text.js";

const GAP = /^(|na|n\/a|nan|null|#n\/a)$/i;
const ISO_DATE = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$/;
const keyOf = (text) => text.normalize("NFKC").trim().replace(/\s+/g, " ").toLowerCase();

/** The first line holds names, so its commonest mark outside quotes is the delimiter. */
export function splitSheet(text) {
  const names = text
    .trimStart()
    .replace(/"[^"]*"/g, "")
    .split(/[\r\n]/, 1)[0];
  const [commonest] = [",", ";"].sort((a, b) => names.split(b).length - names.split(a).length);
  const delimiter = names.includes("\t") || !names.includes(commonest) ? "\t" : commonest;
  const cell = new RegExp(
    `(?:"((?:[^"]|"")*)"|([^${delimiter}\\r\\n]*))(${delimiter}|\\r\\n?|\\n|$)`,
    "gy",
  );
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(cell)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (end !== delimiter) rows.push([]);
  }
  return { delimiter, rows: rows.filter((row) => row.some((text) => text.trim())) };
}

/** A text that starts like a formula gets an apostrophe, so that a spreadsheet never runs it. */
export function joinSheet(rows, delimiter) {
  const safe = (text) => {
    const formula = /^\s*[=+\-@]/.test(text) && Number.isNaN(readNumber(text, [0, 1]));
    const kept = formula ? `'${text}` : text;
    return kept.includes(delimiter) || /["\r\n]/.test(kept)
      ? `"${kept.replaceAll('"', '""')}"`
      : kept;
  };
  return rows.map((row) => `${row.map(safe).join(delimiter)}\r\n`).join("");
}

function position(wanted, texts) {
  const exact = texts.indexOf(wanted);
  return exact >= 0 ? exact : texts.map(keyOf).indexOf(keyOf(wanted));
}

/** Where each input's column is. */
export function findColumns(inputs, names) {
  const places = inputs.map(({ name }) => position(name, names));
  const lacking = inputs.filter((_, k) => places[k] < 0).map(({ name }) => name);
  if (lacking.length) {
    throw new RangeError(`The first row must name the inputs, and lacks ${series(lacking)}.`);
  }
  return places;
}

/** As the controls hold it: a number, days since 1970, a level's position, or null for a gap. */
export function readCell({ name, kind, levels, low, high }, typed) {
  const text = typed.trim().replace(/^'(?=[=+\-@])/, "");
  if (levels && position(text, levels) >= 0) return position(text, levels);
  if (GAP.test(text)) return null;
  if (levels) throw new RangeError(`${name} was never ${text}`);
  let value = readNumber(text, [low, high]);
  if (kind === "date") {
    const time = text.length > 10 ? `${text.replace(" ", "T")}Z` : text;
    value = ISO_DATE.test(text) ? Date.parse(time) / DAY : NaN;
  }
  if (!Number.isNaN(value)) return value;
  throw new RangeError(
    `${name} must be ${kind === "date" ? "a date such as 2025-12-31" : "a plain number"}`,
  );
}
