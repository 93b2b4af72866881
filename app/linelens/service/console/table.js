// The component table. Only the rows in sight exist, so thousands of components scroll smoothly.

import { element, shown } from "./dom.js";

const ROW_HEIGHT = 26;

export function asRow({ id, label, score, area, truncated, measurements }) {
  const plain = Object.entries(measurements).filter(([name, value]) => !Array.isArray(value) && name !== "crop_png");
  return { id, label, score, area, ...Object.fromEntries(plain), truncated };
}

export class Table extends EventTarget {
  #rows = [];
  #names = [];
  #selected;

  constructor(box) {
    super();
    this.box = box;
    box.addEventListener("scroll", () => this.#fill());
    new ResizeObserver(() => this.#fill()).observe(box);
    box.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      const row = step && this.#rows[this.#rows.findIndex(({ id }) => id === this.#selected) + step];
      if (!row) return;
      event.preventDefault();
      this.#pick(row.id);
    });
  }

  setRows(rows) {
    this.#rows = [...rows];
    this.#names = Object.keys(rows[0] ?? {});
    this.#selected = undefined;
    const heads = this.#names.map((name) => {
      const head = element("th", { scope: "col" }, element("button", { type: "button" }, name));
      head.addEventListener("click", () => this.#sort(name, head));
      return head;
    });
    this.box.querySelector("thead").replaceChildren(element("tr", {}, ...heads));
    this.box.querySelector("table").ariaRowCount = rows.length + 1;
    this.box.scrollTop = 0;
    this.#fill();
  }

  select(id) {
    this.#selected = id;
    const top = this.#rows.findIndex((row) => row.id === id) * ROW_HEIGHT;
    const least = top + 2 * ROW_HEIGHT - this.box.clientHeight;
    if (top >= 0) this.box.scrollTop = Math.min(Math.max(this.box.scrollTop, least), top);
    this.#fill();
  }

  #pick(id) {
    this.dispatchEvent(new CustomEvent("pick", { detail: id }));
  }

  #sort(name, head) {
    const sign = head.ariaSort === "ascending" ? -1 : 1;
    for (const each of head.parentNode.children) each.ariaSort = null;
    head.ariaSort = sign > 0 ? "ascending" : "descending";
    this.#rows.sort((a, b) => (a[name] === null) - (b[name] === null) || sign * ((a[name] > b[name]) - (a[name] < b[name])));
    this.#fill();
  }

  #fill() {
    const first = Math.max(Math.floor(this.box.scrollTop / ROW_HEIGHT) - 5, 0);
    const rows = this.#rows.slice(first, first + Math.ceil(this.box.clientHeight / ROW_HEIGHT) + 10);
    const spacer = (count) => {
      const row = element("tr", { ariaHidden: "true" });
      row.style.height = `${count * ROW_HEIGHT}px`;
      return row;
    };
    const lines = rows.map((row) =>
      element(
        "tr",
        { ariaSelected: String(row.id === this.#selected), onclick: () => this.#pick(row.id) },
        ...this.#names.map((name) => element("td", {}, shown(row[name]))),
      ),
    );
    const after = Math.max(this.#rows.length - first - rows.length, 0);
    this.box.querySelector("tbody").replaceChildren(spacer(first), ...lines, spacer(after));
  }
}
