// The trials, which can be typed, pasted or loaded. The last row is always blank, for a new trial.

import { addColumnButton, editor, loadButton, removableColumn } from "app/editor.js";
import { textColumn } from "app/grid.js";
import { tables } from "app/tables.js";
import { button } from "app/widgets.js";
import { byId, setText } from "common/dom.js";
import { counted } from "common/wording.js";

const table = tables.trials;
const HINT =
  "Name it source to say which recording a trial is in, or participant to say whose it is. Any other is yours.";
const FOR_EVERYBODY =
  "These times hold for every recording. If they differ between recordings, add a column named source, with each trial's file name.";
const tools = [loadButton(table), addColumnButton(table, HINT)];
const [grid, updateEditor] = editor(byId("trials").querySelector(".editor"), table, tools, (row) => grid.goTo(row));

function removeCell(row) {
  const remove = button("Remove", () => table.reporting(table.removeRow(row)), "quiet");
  remove.ariaLabel = `Remove row ${row + 1}`;
  return [remove, () => remove.toggleAttribute("hidden", row >= table.rows.length)];
}

function update() {
  if (!updateEditor()) return;
  const { start, end, duration, source, participant, session } = table.view.roles;
  const columns = table.view.header
    .filter(Boolean)
    .map((name) => ([start, end, duration].includes(name) ? textColumn(table, name) : removableColumn(table, name)));
  // A row that is being typed has a blank one under it at once, so that Enter and Tab have somewhere to go.
  let blank = table.rows.length;
  while (table.view.header.some((name) => table.cell(blank, name))) blank++;
  grid.show([...columns, { heading: "", cell: removeCell }], [...Array(blank + 1).keys()]);
  const named = source ?? participant ?? session;
  setText(
    byId("trials-for"),
    named ? `Each trial is for the ${named === source ? "recording" : named} that its row names.` : FOR_EVERYBODY,
  );
}

export const trials = {
  title: "Trials",
  update,
  status: () => (table.rows.length ? counted(table.rows.length, "trial") : "optional"),
  enter: (number) => number && grid.goTo(table.view.numbers?.indexOf(Number(number))),
};
