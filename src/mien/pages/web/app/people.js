// The first step: the study table.

import { addColumnButton, editor, loadButton, removableColumn } from "app/editor.js";
import { askToFill } from "app/filling.js";
import { textColumn } from "app/grid.js";
import { state } from "app/study.js";
import { tables } from "app/tables.js";
import { faceColumn, leaveOutColumn, recordingColumns } from "app/who.js";
import { button } from "app/widgets.js";
import { byId, element, setText } from "common/dom.js";
import { counted, matchesSearch } from "common/wording.js";

const table = tables.study;
const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search the table" });
const tools = [
  search,
  button("Fill from file names…", () => table.rows.length && askToFill(found)),
  addColumnButton(table, "Such as task, visit or age. It is carried into all the results."),
  loadButton(table),
];
const [grid, updateEditor] = editor(byId("people").querySelector(".editor"), table, tools, seek);
let found = [];
let searched; // what `found` was worked out from. A row does not leave the list while it is being edited

// A recording's first row can get a further person. Any other row, or one whose file has gone, can be removed.
function rowButtonCell(row) {
  const isSpare = () => !table.view.recordings[row] || table.view.recordings.indexOf(table.view.recordings[row]) < row;
  const made = button("", () => table.reporting(isSpare() ? table.removeRow(row) : addPerson(row)), "quiet");
  return [made, () => setText(made, isSpare() ? "Remove the row" : "Add a person")];
}

async function addPerson(row) {
  const { source, face } = table.view.roles;
  const isFirstPair = !table.cell(row, face);
  if (isFirstPair) table.type(row, face, "left");
  await table.change({
    insert: row + 1,
    values: { [source]: table.cell(row, source), [face]: isFirstPair ? "right" : "" },
  });
  grid.goTo(row + 1);
}

function columns() {
  const { source, participant, face, exclude } = table.view.roles;
  const others = table.view.header.filter((name) => name && ![source, participant, face, exclude].includes(name));
  return [
    ...recordingColumns,
    textColumn(table, participant),
    ...others.map((name) => removableColumn(table, name)),
    faceColumn(),
    leaveOutColumn,
    { heading: "", cell: rowButtonCell },
  ];
}

function update() {
  byId("made-up").hidden = !state.is_sample;
  if (!updateEditor()) return;
  const wanted = JSON.stringify([search.value, table.view.recordings]);
  if (wanted !== searched) {
    found = [...table.rows.keys()].filter((row) => matchesSearch(table.rows[row].join(" "), search.value));
  }
  searched = wanted;
  grid.show(columns(), found);
}

function seek(row) {
  search.value = "";
  update();
  grid.goTo(row);
}

const status = () => counted(state.recordings.length, "recording");

search.oninput = update;

export const people = {
  title: "People",
  update,
  status,
  enter: (number) => number && seek(table.view.numbers?.indexOf(Number(number))),
};
