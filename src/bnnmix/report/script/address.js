// Keeps the setting, the limits, the holds and the menus in the address, after #, which no server sees.

export class Address {
  constructor(profiler) {
    this.profiler = profiler;
    // A slider is noted only when it is let go, since browsers ration changes of address.
    for (const kind of ["input", "change", "click", "keyup"]) {
      profiler.root.addEventListener(kind, ({ target }) => {
        if (kind !== "input" || target.type !== "range") this.#save();
      });
    }
    addEventListener("hashchange", () =>
      location.hash.includes("=") ? this.restore() : this.#save(),
    );
  }

  #limits() {
    return this.profiler.answers.flatMap(({ target, boxes }) =>
      boxes.map((box, k) => [`${["least", "most"][k]}.${target.name}`, box]),
    );
  }

  #menus() {
    const { search, menu } = this.profiler;
    return Object.entries({ aim: search.menu, curves: menu }).filter(([, node]) => node);
  }

  #save() {
    const { data, setting, fractions } = this.profiler;
    const pairs = new URLSearchParams();
    data.inputs.forEach(({ name, levels }, index) => {
      const value = setting[index];
      if (value !== data.start[index]) pairs.set(`at.${name}`, levels?.[value] ?? value ?? "");
      if (fractions.held.has(index)) pairs.append("hold", name);
    });
    for (const [key, { value }] of this.#limits()) {
      if (Number.isFinite(value)) pairs.set(key, value);
    }
    for (const [key, menu] of this.#menus()) {
      if (menu.selectedIndex) pairs.set(key, menu.value);
    }
    const hash = `#${pairs}`;
    if (hash === location.hash || !(pairs.size || location.hash.includes("="))) return;
    try {
      history.replaceState(null, "", hash);
    } catch {
      // A mail program's preview has no address of its own.
    }
  }

  /** What cannot be used is passed over, and the boxes then show what was. */
  restore() {
    const { profiler } = this;
    const { data, fractions, holds } = profiler;
    const pairs = new URLSearchParams(location.hash.slice(1));
    const number = (text) => (text?.trim() && Number.isFinite(+text) ? +text : undefined);
    const setting = data.inputs.map(({ name, kind, levels, optional }, index) => {
      holds[index].checked = pairs.getAll("hold").includes(name);
      fractions.held[holds[index].checked ? "add" : "delete"](index);
      const text = pairs.get(`at.${name}`);
      if (text === "" && optional) return null;
      const value = levels ? levels.indexOf(text) : number(text);
      const usable = levels ? value >= 0 : kind !== "date" || Math.abs(value) < 1e6;
      return (usable ? value : undefined) ?? data.start[index];
    });
    for (const { members, total } of data.sums) {
      const sum = members.reduce((own, member) => own + Math.max(setting[member], 0), 0);
      if (Math.abs(sum - total) < 0.01 * total) continue;
      for (const member of members) setting[member] = data.start[member];
    }
    for (const [key, box] of this.#limits()) box.text = number(pairs.get(key)) ?? "";
    for (const [key, menu] of this.#menus()) {
      menu.selectedIndex = Math.max(
        [...menu.options].findIndex(({ value }) => value === pairs.get(key)),
        0,
      );
    }
    profiler.drawn = profiler.answers[profiler.menu?.selectedIndex ?? 0];
    profiler.curves.clear();
    profiler.setting = setting;
    profiler.update();
  }
}
