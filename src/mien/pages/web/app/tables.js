// The study table and the trials, as this tab knows them. What is typed is saved a moment later.

import { get, post, upload } from "app/server.js";
import { inStudy, onChange, redraw, refresh, state } from "app/study.js";

const TYPING_MILLISECONDS = 300;
const RETRY_MILLISECONDS = 2000;

class Table {
  view = null; // what `TableFile.view` last returned
  error = ""; // why the last change was not saved
  undoing = null; // the change that would undo the last large one
  #address;
  #typed = new Map(); // the cells that are not saved yet
  #queue = Promise.resolve();
  #timer;
  #version;

  constructor(name) {
    this.#address = inStudy(`tables/${name}`);
    onChange(() => {
      if (this.#version === state.versions[name] || this.hasUnsaved) return;
      this.#version = state.versions[name];
      this.#inTurn(() => get(this.#address)).catch(() => {
        this.#version = null;
      });
    });
  }

  get rows() {
    return this.view?.rows ?? [];
  }

  get hasUnsaved() {
    return this.#typed.size > 0;
  }

  // The names of the user's own columns, which mien only carries along.
  get ownColumns() {
    return (this.view?.header ?? []).filter((name) => name && !Object.values(this.view.roles).includes(name));
  }

  cell(row, column) {
    return this.#typed.get(`${row} ${column}`)?.value ?? this.#saved(row, column);
  }

  valuesOf(column) {
    return [...new Set(this.rows.map((_, row) => this.cell(row, column)))].filter(Boolean);
  }

  type(row, column, value) {
    this.#typed.set(`${row} ${column}`, { row, column, value });
    this.undoing = null;
    this.#saveAfter(TYPING_MILLISECONDS);
    redraw();
  }

  // Sets many cells at once, in a way that can be undone.
  fill(cells) {
    const before = cells.map((cell) => ({ ...cell, value: this.cell(cell.row, cell.column) }));
    for (const cell of cells) this.#typed.set(`${cell.row} ${cell.column}`, cell);
    this.undoing = () => this.fill(before);
    return this.save();
  }

  undo() {
    this.undoing();
    this.undoing = null;
  }

  // Saves what was typed. It never fails, but may set `error`.
  save() {
    clearTimeout(this.#timer);
    return this.#inTurn(() => this.#sendTyped());
  }

  // Makes one of the changes of `Sheet.edit`, or fails with the reason.
  async change(change) {
    await this.save();
    this.undoing = null;
    return this.#inTurn(() => post(this.#address, change));
  }

  async removeRow(row) {
    await this.save();
    const values = Object.fromEntries(this.view.header.map((name) => [name, this.#saved(row, name)]));
    await this.change({ remove: row, seen: values });
    this.undoing = () => this.reporting(this.change({ insert: row, values }));
    redraw();
  }

  async load(file) {
    await this.save();
    this.undoing = null;
    return this.#inTurn(() => upload(this.#address, file));
  }

  // Shows why a change failed, above the table.
  async reporting(change) {
    this.error = await change.then(
      () => "",
      (refusal) => refusal.message,
    );
    redraw();
  }

  #saved(row, column) {
    return this.rows[row]?.[this.view.header.indexOf(column)] ?? "";
  }

  #saveAfter(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), milliseconds);
  }

  // Requests go one at a time, so that each starts from the table that the one before returned.
  #inTurn(request) {
    const done = this.#queue.then(async () => {
      this.view = (await request()) ?? this.view;
      redraw();
    });
    this.#queue = done.catch(() => {});
    return done;
  }

  async #sendTyped() {
    if (!this.hasUnsaved) return null;
    const sent = [...this.#typed];
    const forgetSent = () => {
      for (const [key, cell] of sent) if (this.#typed.get(key) === cell) this.#typed.delete(key);
    };
    const cells = sent.map(([, cell]) => ({ ...cell, seen: this.#seen(cell) }));
    try {
      const view = await post(this.#address, { cells });
      this.error = "";
      forgetSent();
      refresh();
      return view;
    } catch (refusal) {
      this.error = refusal.message;
      if (refusal.mayPass) this.#saveAfter(RETRY_MILLISECONDS);
      else forgetSent();
      this.#version = null;
      return null;
    }
  }

  // What this tab took the cell to hold, and which row it took it for. A new row has nothing.
  #seen({ row, column }) {
    const { source, face, start } = this.view.roles ?? {};
    const columns = [source, face, start, column].filter(Boolean);
    return row < this.rows.length ? Object.fromEntries(columns.map((name) => [name, this.#saved(row, name)])) : null;
  }
}

export const tables = { study: new Table("study"), trials: new Table("trials") };
export const saveTables = () => Promise.all(Object.values(tables).map((table) => table.save()));

document.addEventListener("visibilitychange", saveTables);
addEventListener("pagehide", saveTables);
addEventListener("beforeunload", (event) => {
  saveTables();
  if (Object.values(tables).some((table) => table.hasUnsaved && table.error)) event.preventDefault();
});
