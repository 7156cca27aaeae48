// The third step: the flags of `mien report`, beside the study table's column for leaving a row out.

import { editor } from "app/editor.js";
import { textColumn } from "app/grid.js";
import { ANALYSE_FIRST, Runner } from "app/runner.js";
import { fileAddress, isRunning, redraw, state } from "app/study.js";
import { tables } from "app/tables.js";
import { faceColumn, leaveOutColumn, recordingColumns } from "app/who.js";
import { whenDifferent } from "app/widgets.js";
import { byId, element, setText } from "common/dom.js";
import { counted, percent } from "common/wording.js";

const table = tables.study;
const FIGURE_OF_FLAG = { "face lost": "lost", "mouth hidden": "mouth", "eyes hidden": "eyes" };
const runner = new Runner(byId("review").querySelector(".runner"), "report", () => ({}));
const [grid, updateEditor] = editor(
  byId("review").querySelector(".editor"),
  table,
  [...byId("flag-tools").children],
  seek,
);
let checks = new Map(); // what the report says of each recording, by its name
let hasTried = false;

const checkOf = (row) => checks.get(table.view.recordings[row]);
const reportAddress = () => fileAddress(runner.outcome.files[0]);

// Returns a recording's flags, each with whether it is grave. Several faces count too, as the table must say whose is whose.
function flagsOf(check) {
  const withFigure = (words) => (FIGURE_OF_FLAG[words] ? `${words} ${percent(check[FIGURE_OF_FLAG[words]])}` : words);
  const flags = check?.flags.map(([words, isGrave]) => [withFigure(words), isGrave]) ?? [];
  return check?.people > 1 ? [...flags, [`${check.people} faces`, false]] : flags;
}

function flagNodes(check) {
  const nodes = flagsOf(check).map(([words, isGrave]) =>
    element("span", { className: isGrave ? "flag grave" : "flag" }, words),
  );
  return nodes.length ? nodes : [element("span", { className: "muted" }, check ? "nothing" : "not analysed")];
}

function flagsCell(row) {
  const holder = element("div", { className: "flags" });
  const show = whenDifferent(holder, flagNodes);
  return [holder, () => show(checkOf(row) ?? null)];
}

function lookCell(row) {
  const link = element("a", { className: "button", target: "_blank", rel: "noopener" }, "Look");
  function update() {
    const { name, number, opening_face: face, opening_time: time } = checkOf(row) ?? {};
    link.hidden = !name;
    link.href = `${reportAddress()}#${new URLSearchParams({ recording: name, number, face, time })}`;
    link.ariaLabel = `Look at ${name} in the report, in a new tab`;
  }
  return [link, update];
}

function whoCell(row) {
  const name = element("span", { className: "participant" });
  return [name, () => setText(name, table.cell(row, table.view.roles.participant))];
}

function showTable() {
  checks = new Map(runner.outcome.recordings.map((check) => [check.name.replaceAll("\\", "/"), check]));
  const flagged = runner.outcome.recordings.filter((check) => flagsOf(check).length).length;
  const all = counted(checks.size, "recording");
  setText(byId("flag-count"), flagged ? `${flagged} of ${all} flagged` : `Nothing was flagged in ${all}`);
  byId("whole-report").href = reportAddress();
  if (!updateEditor()) return;
  const rows = [...table.rows.keys()]
    .filter((row) => byId("show-all").checked || flagsOf(checkOf(row)).length || table.view.left_out[row])
    .sort((one, other) => (checkOf(other)?.concern ?? 0) - (checkOf(one)?.concern ?? 0));
  const reason = table.ownColumns.find((name) => name.toLowerCase() === "reason") ?? "reason";
  const columns = [
    ...recordingColumns,
    { heading: "participant", cell: whoCell },
    ...(runner.outcome.recordings.some(({ people }) => people > 1) ? [faceColumn("face")] : []),
    { heading: "flagged for", cell: flagsCell },
    { heading: "", cell: lookCell },
    leaveOutColumn,
    textColumn(table, reason),
  ];
  grid.node.hidden = !rows.length;
  grid.show(columns, rows);
}

function update() {
  const isCurrent = runner.note?.ending === "done" && !runner.note.is_stale;
  // The report is made without being asked for, but once only, so that a failure is not repeated.
  if (state.has_results && !isCurrent && !hasTried && !isRunning("analysis")) {
    hasTried = true;
    runner.start();
  }
  runner.update({
    label: runner.note ? "Check again" : "Check the recordings",
    words: isRunning("analysis") ? "The analysis is still going on." : "",
    obstacle: state.has_results ? [] : ANALYSE_FIRST,
    isMain: !isCurrent,
  });
  byId("review").querySelector(".runner > .line").hidden = isCurrent && Boolean(runner.outcome);
  byId("flagged").hidden = !runner.outcome;
  if (runner.outcome) showTable();
}

function seek(row) {
  byId("show-all").checked = true;
  update();
  grid.goTo(row);
}

function status() {
  const leftOut = table.view?.left_out?.filter(Boolean).length;
  return leftOut ? `${leftOut} left out` : "";
}

function enter() {
  hasTried = runner.isBusy;
  update();
}

byId("show-all").onchange = redraw;

export const review = { title: "Review", update, status, enter };
