// What surrounds a grid: its tools, the problems of the table as a whole, and where it is saved.

import { Grid, problemsOf, textColumn } from "app/grid.js";
import { button, field, fileButton, line, messageBox, sentence, showDialog, whenDifferent } from "app/widgets.js";
import { element, setText } from "common/dom.js";

// Returns the grid, and a function that brings everything around it up to date and says whether the table can be read.
// `seek` takes the user to a row.
export function editor(parent, table, tools, seek) {
  const grid = new Grid(table);
  const undo = button("Undo", () => table.undo());
  const saved = element("span", { className: "muted last saved" });
  const [error, problems, flagged] = [messageBox(), element("div"), element("span", { className: "needs-look" })];
  const toolbar = line(...tools, undo, flagged, saved);
  const startAgain = button("Set it aside and start a new table", () =>
    table.reporting(table.change({ start_again: true })),
  );
  parent.append(toolbar, error, startAgain, problems, grid.node);

  const showProblems = whenDifferent(problems, (texts) =>
    texts.map((text) => element("p", { className: "message" }, sentence(text))),
  );
  const showFlagged = whenDifferent(flagged, (rows) => {
    const words = rows.length === 1 ? "1 row needs a look" : `${rows.length} rows need a look`;
    return rows.length ? [button(words, () => seek(rows[0]), "quiet")] : [];
  });

  function update() {
    const { error: unreadable, file, is_saved } = table.view;
    setText(error, sentence(unreadable ?? table.error));
    const whenSaved = is_saved ? `Saved in ${file}` : `What you type is saved in ${file}`;
    setText(saved, unreadable ? "" : table.hasUnsaved ? (table.error ? "Not saved yet" : "Saving…") : whenSaved);
    [undo.hidden, startAgain.hidden, grid.node.hidden] = [!table.undoing, !unreadable, Boolean(unreadable)];
    const all = problemsOf(table);
    const rows = new Set(all.map(({ row }) => row).filter((row) => row !== null && row >= 0));
    showProblems(all.filter(({ row }) => row === null).map(({ text }) => text));
    showFlagged([...rows].sort((one, other) => one - other));
    return !unreadable;
  }

  return [grid, update];
}

export function loadButton(table) {
  return fileButton("Load a table…", ".csv,.tsv,.txt,.xlsx,.xlsm,.xls,.ods", (file) =>
    table.reporting(table.load(file)),
  );
}

export function addColumnButton(table, hint) {
  return button("Add a column…", () => {
    const name = element("input", { required: true });
    const words = element("p", { className: "muted" }, hint);
    showDialog("Add a column", [field("Its name", name), words], "Add", () => table.change({ add_column: name.value }));
  });
}

// A column of text. While it is empty, its heading has a button that removes it.
export function removableColumn(table, name) {
  if (table.valuesOf(name).length) return textColumn(table, name);
  const remove = button("×", () => table.reporting(table.change({ remove_column: name })), "quiet");
  remove.ariaLabel = remove.title = `Remove the empty column ${name}`;
  return textColumn(table, name, element("span", {}, name, " ", remove));
}
