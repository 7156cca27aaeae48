// A table that can be edited, a page of rows at a time, with each problem under the row that it is about.
// A column is `{ heading, cell }`. `cell(row)` returns the cell's contents, and a function that brings them up to date.
// A column may also have `problem(row)`, which returns a message or nothing, and `isNarrow`.

import { state } from "app/study.js";
import { button, line, sentence, whenDifferent } from "app/widgets.js";
import { element, setText } from "common/dom.js";

const ROWS_ON_A_PAGE = 50;

// Returns the messages that name a row of the table, from its own check and from the commands' latest runs.
export function problemsOf(table) {
  const { problems = [], numbers = [], file } = table.view ?? {};
  const fromCommands = Object.values(state.steps)
    .flatMap((step) => (step.is_stale ? [] : step.messages))
    .map((message) => message.match(/^(.+?), row (\d+): (.*)/))
    .filter((found) => found?.[1] === file)
    .map(([, , number, text]) => ({ row: numbers.indexOf(Number(number)), text }));
  return [...problems, ...fromCommands];
}

export function textColumn(table, name, heading = name) {
  function cell(row) {
    const input = element("input", { spellcheck: false, autocomplete: "off" });
    input.dataset.column = name;
    input.oninput = () => table.type(row, name, input.value);
    input.onchange = () => table.save();
    function update() {
      if (input.value.trim() !== table.cell(row, name).trim()) input.value = table.cell(row, name);
      input.ariaLabel = `${name}, ${table.view.recordings?.[row] ?? `row ${row + 1}`}`;
    }
    return [input, update];
  }
  return { name, heading, cell };
}

export class Grid {
  #table;
  #columns = [];
  #rows = []; // the numbers of the rows that are listed, on all pages
  #page = 0;
  #drawn = new Map();
  #head = element("tr");
  #body = element("table", {}, element("thead", {}, this.#head));
  #range = element("span", { className: "muted" });
  #back = button("Previous rows", () => this.#turnTo(this.#page - 1));
  #on = button("Next rows", () => this.#turnTo(this.#page + 1));
  #pager = line(this.#back, this.#on, this.#range);
  #showHeadings = whenDifferent(this.#head, () =>
    this.#columns.map(({ heading }) => element("th", { scope: "col" }, heading)),
  );

  constructor(table) {
    this.#table = table;
    this.node = element("div", {}, element("div", { className: "grid" }, this.#body), this.#pager);
    this.#body.onkeydown = (event) => this.#move(event);
    this.#body.onpaste = (event) => this.#paste(event);
  }

  // Shows these columns of these rows. What is already there stays, so typing is not disturbed.
  show(columns, rows) {
    const namesOf = (some) => JSON.stringify(some.map(({ name }) => name));
    const hasNewColumns = namesOf(columns) !== namesOf(this.#columns);
    [this.#columns, this.#rows] = [columns, rows];
    this.#showHeadings(columns.map(({ name, heading }) => [name, heading.textContent ?? heading]));
    this.#page = Math.max(Math.min(this.#page, Math.ceil(rows.length / ROWS_ON_A_PAGE) - 1), 0);
    const first = this.#page * ROWS_ON_A_PAGE;
    const shown = rows.slice(first, first + ROWS_ON_A_PAGE);
    for (const [row, { group }] of this.#drawn) {
      if (shown.includes(row) && !hasNewColumns) continue;
      group.remove();
      this.#drawn.delete(row);
    }
    const problems = problemsOf(this.#table);
    shown.forEach((row, at) => {
      if (!this.#drawn.has(row)) this.#drawn.set(row, this.#build(row));
      const { group, updates, note } = this.#drawn.get(row);
      if (this.#body.tBodies[at] !== group) this.#body.insertBefore(group, this.#body.tBodies[at] ?? null);
      for (const update of updates) update?.();
      const texts = problems.filter((one) => one.row === row).map(({ text }) => text);
      texts.push(...columns.flatMap(({ problem }) => problem?.(row) ?? []));
      setText(note, [...new Set(texts)].map(sentence).join(" "));
      group.classList.toggle("left-out", Boolean(this.#table.view.left_out?.[row]));
    });
    this.#pager.hidden = rows.length <= ROWS_ON_A_PAGE;
    [this.#back.disabled, this.#on.disabled] = [first === 0, first + ROWS_ON_A_PAGE >= rows.length];
    setText(this.#range, `${first + 1} to ${first + shown.length} of ${rows.length}`);
  }

  // Turns to a row's page, and puts the cursor in one of its cells.
  goTo(row, position) {
    if (!this.#rows.includes(row)) return;
    this.#page = Math.floor(this.#rows.indexOf(row) / ROWS_ON_A_PAGE);
    this.show(this.#columns, this.#rows);
    const cells = this.#drawn.get(row).group.rows[0];
    const input = (cells.children[position] ?? cells).querySelector("input");
    input?.focus();
    input?.select();
    cells.parentElement.scrollIntoView({ block: "nearest" });
  }

  #turnTo(page) {
    this.goTo(this.#rows[page * ROWS_ON_A_PAGE]);
  }

  #build(row) {
    const cells = this.#columns.map(({ cell }) => cell(row));
    const note = element("td", { colSpan: cells.length, className: "row-problem" });
    const contents = element(
      "tr",
      {},
      ...cells.map(([node], at) => element("td", { className: this.#columns[at].isNarrow ? "narrow" : "" }, node)),
    );
    const group = element("tbody", {}, contents, element("tr", {}, note));
    group.dataset.row = row;
    return { group, note, updates: cells.map(([, update]) => update) };
  }

  // Returns where an input is: how far down the list, and in which column.
  #placeOf(input) {
    return [this.#rows.indexOf(Number(input.closest("tbody").dataset.row)), input.closest("td").cellIndex];
  }

  // Tab would take hundreds of presses to leave a long table, so Escape goes to the list of steps.
  #move(event) {
    if (event.key === "Escape") document.querySelector("#steps [aria-current=step]").focus();
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: event.shiftKey ? -1 : 1 }[event.key];
    if (!step || event.isComposing || !event.target.matches("input")) return;
    event.preventDefault();
    const [down, position] = this.#placeOf(event.target);
    this.goTo(this.#rows[down + step], position);
  }

  // Spreads a block of cells from a spreadsheet down and to the right. Below a blank last row, it adds rows.
  #paste(event) {
    const text = event.clipboardData.getData("text/plain").replace(/[\r\n]+$/, "");
    if (!/[\t\n]/.test(text) || !event.target.dataset.column) return;
    event.preventDefault();
    const [down, position] = this.#placeOf(event.target);
    const names = this.#columns.slice(position).flatMap(({ name }) => name ?? []);
    const last = this.#rows.at(-1);
    const beyond = (at) => (last >= this.#table.rows.length ? last + at - this.#rows.length + 1 : undefined);
    const cells = text.split(/\r?\n/).flatMap((cells, below) => {
      const row = this.#rows[down + below] ?? beyond(down + below);
      const values = row === undefined ? [] : cells.split("\t").slice(0, names.length);
      return values.map((value, across) => ({ row, column: names[across], value }));
    });
    this.#table.fill(cells);
  }
}
