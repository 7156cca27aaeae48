// The table of recordings, which can be sorted and searched.

import { byId, data, element } from "common/dom.js";
import { clock, counted, percent } from "common/wording.js";
import { remember, remembered } from "report/memory.js";
import { choosableRow, markRow } from "report/rows.js";

const ROWS_AT_ONCE = 200;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const [list, table, search] = ["recordings", "study", "search"].map(byId);

// A long path may wrap between its folders, and nowhere else.
const nameOf = (name) =>
  name.split(/(?<=[/\\])/).flatMap((step) => [element("span", { className: "step" }, step), element("wbr")]);
const flagsOf = (_, { flags }) =>
  flags.map(([text, isGrave]) => element("span", { className: isGrave ? "flag grave" : "flag" }, text));

// By the field that sorts it: a heading, and what its cell shows.
const COLUMNS = new Map([
  ["name", ["recording", nameOf]],
  ["concern", ["needs a look", flagsOf]],
  ["duration", ["length", (seconds) => [clock(seconds)]]],
  ["people", ["people", (count) => [count]]],
  ["lost", ["face lost", (share) => [percent(share)]]],
  ["mouth", ["mouth hidden", (share) => [percent(share)]]],
  ["eyes", ["eyes hidden", (share) => [percent(share)]]],
  ["width", ["face width", (pixels) => [`${Math.round(pixels)} px`]]],
]);

let field = COLUMNS.has(remembered.sort) ? remembered.sort : "concern";
let direction = remembered.order === "1" ? 1 : -1;
let listed = [];
let limit = ROWS_AT_ONCE;
let chosen;
let onChoice;

function inOrder(one, other) {
  const [first, second] = [one[field], other[field]];
  const order = field === "name" ? byName(first, second) : first - second;
  return (first === null) - (second === null) || direction * order || byName(one.name, other.name);
}

function matches({ name, flags }) {
  const plain = (text) => text.normalize().toLowerCase();
  const words = plain([name, ...flags.map(([text]) => text)].join(" "));
  return plain(search.value)
    .split(" ")
    .every((word) => words.includes(word));
}

function rowOf(recording) {
  const cells = [...COLUMNS].map(([name, [, show]]) =>
    recording[name] === null ? [] : show(recording[name], recording),
  );
  const row = choosableRow(cells, 2, () => {
    choose(recording);
    onChoice(recording);
  });
  if (recording === chosen) row.setAttribute("aria-current", "true");
  return row;
}

function fill() {
  table.tBodies[0].replaceChildren(...listed.slice(0, limit).map(rowOf));
  byId("more").hidden = limit >= listed.length;
}

function choose(recording) {
  chosen = recording;
  if (listed.indexOf(chosen) >= limit) {
    limit = listed.indexOf(chosen) + ROWS_AT_ONCE;
    fill();
  }
  markRow(list, listed.indexOf(chosen));
}

function arrange() {
  listed = data.recordings.filter(matches).sort(inOrder);
  limit = ROWS_AT_ONCE;
  fill();
  list.scrollTop = 0;
  [...COLUMNS.keys()].forEach((name, at) => {
    const order = name !== field ? "none" : direction > 0 ? "ascending" : "descending";
    table.tHead.rows[0].cells[at].setAttribute("aria-sort", order);
  });
  const flagged = listed.filter((recording) => recording.flags.length).length;
  const found = search.value ? `${listed.length} of ` : "";
  byId("totals").textContent =
    `${found}${counted(data.recordings.length, "recording")}, ${flagged || "none"} to look at`;
  remember({ sort: field, order: direction, search: search.value });
}

function sortBy(name) {
  direction = name === field ? -direction : name === "name" ? 1 : -1;
  field = name;
  arrange();
}

// Gives the recording to start with: the one last looked at, or else the first with a person in it.
export function showStudy(showRecording) {
  onChoice = showRecording;
  for (const [at, [name, [heading]]] of [...COLUMNS].entries()) {
    const button = element("button", { onclick: () => sortBy(name) }, heading);
    table.tHead.rows[0].append(element("th", { className: at < 2 ? "text" : "" }, button));
  }
  byId("more").addEventListener("click", () => {
    limit += 5 * ROWS_AT_ONCE;
    fill();
  });
  search.value = remembered.search ?? "";
  search.addEventListener("input", arrange);
  arrange();
  const namesakes = data.recordings.filter(({ name }) => name === remembered.recording);
  const last = namesakes.find(({ number }) => String(number) === remembered.number) ?? namesakes[0];
  choose(last ?? listed.find((recording) => recording.people) ?? listed[0] ?? data.recordings[0]);
  return chosen;
}
