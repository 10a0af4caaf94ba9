// Predicts rows that the reader pastes or opens. Nothing leaves the page.
import { strangeness } from "./inputs.js";
import { classBands } from "./prediction.js";
import { findColumns, joinSheet, readCell, splitSheet } from "./sheet.js";
import { passingAll } from "./specs.js";
import { element, series } from "./text.js";

const [PREVIEWED_ROWS, MOST_ROWS, BATCH_SLICE] = [10, 20000, 30];

export class Batch {
  constructor(profiler) {
    this.profiler = profiler;
    const names = profiler.data.inputs.map(({ name }) => name).join("\t");
    const label = "Rows to predict";
    this.box = element("textarea", {
      "aria-label": label,
      placeholder: names,
      rows: 4,
      wrap: "off",
    });
    this.box.addEventListener("input", () => this.#begin());
    const file = element("input", { type: "file", accept: ".csv,.tsv,.txt" });
    file.addEventListener("change", () => file.files.length && this.#open(file.files[0]));
    this.buttons = Object.entries({
      "Copy the predictions": () => this.#copy(),
      "Save them as CSV": () => this.#save(),
    }).map(([words, act]) => {
      const button = element("button", { type: "button", disabled: "" }, words);
      button.addEventListener("click", act);
      return button;
    });
    this.message = element("p", { "aria-live": "polite" });
    this.preview = element("div", { class: "scroll", tabindex: 0 });
    this.node = element(
      "details",
      { class: "batch", "aria-busy": "false" },
      element("summary", {}, "Predict your own rows"),
      element("p", {}, "Paste rows from a spreadsheet, with their names in the first row."),
      this.box,
      element("p", {}, element("label", {}, "Or open a CSV file: ", file)),
      this.message,
      this.preview,
      element("p", {}, this.buttons[0], " ", this.buttons[1]),
    );
  }

  /** The chance of passing follows the limits. */
  limitsChanged() {
    if (this.box.value) this.#begin();
  }

  async #open(file) {
    const bytes = await file.arrayBuffer();
    const text = new TextDecoder().decode(bytes);
    // Excel's plain CSV is not UTF-8.
    this.box.value = text.includes("\ufffd") ? new TextDecoder("windows-1252").decode(bytes) : text;
    this.#begin();
  }

  #begin() {
    clearTimeout(this.timer);
    for (const button of this.buttons) button.disabled = true;
    this.preview.replaceChildren();
    this.message.textContent = "Predicting…";
    this.node.setAttribute("aria-busy", "true");
    const work = this.#predictAll();
    const carryOn = () => {
      for (const end = performance.now() + BATCH_SLICE; performance.now() < end; ) {
        const { done, value } = work.next();
        if (!done) continue;
        this.message.textContent = value;
        return this.node.setAttribute("aria-busy", "false");
      }
      this.timer = setTimeout(carryOn);
    };
    this.timer = setTimeout(carryOn);
  }

  /** Pauses after each row, and returns what to tell the reader. */
  *#predictAll() {
    const { answers, data } = this.profiler;
    const { delimiter, rows } = splitSheet(this.box.value);
    const [names, ...body] = rows;
    if (!body.length) return names ? "Add rows below the names." : "";
    if (body.length > MOST_ROWS) return `The page takes ${MOST_ROWS} rows at a time.`;
    const fault = answers.find((answer) => answer.unreadable)?.unreadable;
    if (fault) return fault;
    let places;
    try {
      places = findColumns(data.inputs, names);
    } catch (error) {
      return error.message;
    }
    const commas =
      delimiter !== "," && body.some((row) => places.some((k) => /^-?\d+,\d+$/.test(row[k])));
    const written = (value) =>
      typeof value === "string"
        ? value
        : `${Number(value.toPrecision(6))}`.replace(".", commas ? "," : ".");
    const headings = this.#headings();
    const table = [[...names, ...headings, "unusual", "note"]];
    for (const row of body) {
      const [results, unusual, note] = this.#predictRow(row, names.length, places);
      const cells = headings.map((_, k) => written(results[k] ?? ""));
      table.push([
        ...names.map((_, k) => row[k] ?? ""),
        ...cells,
        unusual,
        note,
        ...row.slice(names.length),
      ]);
      yield;
    }
    Object.assign(this, { table, delimiter: commas || delimiter === ";" ? ";" : "," });
    this.#show(table);
    const flagged = (flag) =>
      table.filter((row) => row[names.length + headings.length] === flag).length;
    return [
      `Predicted ${body.length - flagged("")} of ${body.length} rows.`,
      flagged("") && "The note says what is wrong with the others.",
      flagged("1") && `Outside the data: ${flagged("1")}, with 1 under unusual.`,
      data.groups.length && `Each is for a new ${series(data.groups)}.`,
    ]
      .filter(Boolean)
      .join(" ");
  }

  #headings() {
    const { answers, limited } = this.profiler;
    const { classes } = answers[0].target;
    if (classes) return ["label", ...classes.map((name) => `p_${name}`)];
    const levels = ({ target }) => ["q05", "q50", "q95"].map((level) => `${target.name}_${level}`);
    return [...answers.flatMap(levels), ...(limited.length ? ["p_pass"] : [])];
  }

  /** Its results, its flag and its note. A row that cannot be read has only the note. */
  #predictRow(row, width, places) {
    const { profiler } = this;
    const { answers, data, limited } = profiler;
    if (row.slice(width).some(Boolean)) return [[], "", "it has more cells than there are names"];
    let setting;
    try {
      setting = data.inputs.map((input, k) => readCell(input, row[places[k]] ?? ""));
    } catch (error) {
      return [[], "", error.message];
    }
    const hidden = profiler.hiddenAt(setting);
    const gaps = [...setting.keys()].filter((k) => setting[k] === null && !data.inputs[k].optional);
    const faulty = new Set([...gaps, ...Object.values(strangeness(data.model, setting)).flat()]);
    const names = series([...faulty].map((k) => data.inputs[k].name));
    const flag = faulty.size ? ["1", `unlike the data in ${names}`] : ["0", ""];
    const { classes } = answers[0].target;
    if (classes) {
      const chances = classBands(answers[0].networks.logits(hidden)).map((band) => band[1]);
      return [[classes[chances.indexOf(Math.max(...chances))], ...chances], ...flag];
    }
    const bands = answers.flatMap((answer) => answer.distribution(hidden).band());
    const untold = limited.some((answer) => answer.unguarded);
    return [[...bands, untold ? "cannot tell" : passingAll(limited, hidden, data)], ...flag];
  }

  #show([names, ...body]) {
    const line = (tag, row) => element("tr", {}, ...row.map((text) => element(tag, {}, text)));
    const lines = body.slice(0, PREVIEWED_ROWS).map((row) => line("td", row));
    this.preview.replaceChildren(element("table", {}, line("th", names), ...lines));
    for (const button of this.buttons) button.disabled = false;
  }

  /** By the older command, since a page that is opened from a file may not use the newer one. */
  #copy() {
    const fill = (event) => {
      event.clipboardData.setData("text/plain", joinSheet(this.table, "\t"));
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    this.message.textContent = copied
      ? "Copied. Paste them into a spreadsheet."
      : "This browser refuses to copy. Save them instead.";
  }

  #save() {
    const file = new Blob([`\ufeff${joinSheet(this.table, this.delimiter)}`], { type: "text/csv" });
    element("a", { href: URL.createObjectURL(file), download: "predictions.csv" }).click();
  }
}
