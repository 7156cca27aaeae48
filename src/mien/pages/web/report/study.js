// The table of recordings, which can be sorted and searched.

import { byId, data, element } from "common/dom.js";
import { clock, counted, matchesSearch, percent } from "common/wording.js";
import { keepInAddress } from "report/address.js";
import { choosableRow, markRow } from "report/rows.js";

const ROWS_AT_ONCE = 200;
// A study with more recordings than this opens with the long list, which fills the window.
const SHORT_LIST_RECORDINGS = 25;
// A folder or file name with more letters than this may be broken anywhere, or it would push the flags out of view.
const UNBROKEN_LETTERS = 32;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const [list, table, search, longListButton] = ["recordings", "study", "search", "long-list"].map(byId);

// A path wraps between its folders.
const nameOf = (name) =>
  name
    .split(/(?<=[/\\])/)
    .flatMap((step) => [
      element("span", { className: step.length > UNBROKEN_LETTERS ? "long-step" : "step" }, step),
      element("wbr"),
    ]);
const flagsOf = (_, { flags }) =>
  flags.map(([text, isGrave]) => element("span", { className: isGrave ? "flag grave" : "flag" }, text));
const whoOf = (people) => people.map((words) => element("div", { className: "who", title: words }, words));
const hasStudyTable = data.recordings.some(({ who }) => who.length);
const TEXT_FIELDS = hasStudyTable ? ["name", "who", "concern"] : ["name", "concern"];

// For each field of a recording that is shown: its column's heading, and a function that returns a cell's contents.
const COLUMNS = new Map([
  ["name", ["recording", nameOf]],
  ...(hasStudyTable ? [["who", ["who", whoOf]]] : []),
  ["concern", ["needs a look", flagsOf]],
  ["duration", ["length", (seconds) => [clock(seconds)]]],
  ["people", ["people", (count) => [count]]],
  ["lost", ["face lost", (share) => [percent(share)]]],
  ["mouth", ["mouth hidden", (share) => [percent(share)]]],
  ["eyes", ["eyes hidden", (share) => [percent(share)]]],
  ["width", ["face width", (pixels) => [`${Math.round(pixels)} px`]]],
]);

let field; // the one that the table is sorted by
let direction; // 1 for ascending, and -1 for descending
let listed = [];
let limit = ROWS_AT_ONCE;
let chosen;
let onChoice;

const isSortedAsText = (name) => name === "name" || name === "who";

function compareRecordings(one, other) {
  const [first, second] = [one[field], other[field]];
  const order = isSortedAsText(field) ? byName(String(first), String(second)) : first - second;
  return (first === null) - (second === null) || direction * order || byName(one.name, other.name);
}

function matches({ name, who, flags }) {
  return matchesSearch([name, ...who, ...flags.map(([text]) => text)].join(" "), search.value);
}

function rowOf(recording) {
  const cells = [...COLUMNS].map(([name, [, show]]) =>
    recording[name] === null ? [] : show(recording[name], recording),
  );
  const row = choosableRow(cells, TEXT_FIELDS.length, () => openRecording(recording));
  if (recording === chosen) row.setAttribute("aria-current", "true");
  return row;
}

function fillTable() {
  table.tBodies[0].replaceChildren(...listed.slice(0, limit).map(rowOf));
  byId("more").hidden = limit >= listed.length;
}

function choose(recording) {
  chosen = recording;
  if (listed.indexOf(chosen) >= limit) {
    limit = listed.indexOf(chosen) + ROWS_AT_ONCE;
    fillTable();
  }
  markRow(list, listed.indexOf(chosen));
  enableSteps();
}

// Returns the recording above the chosen one for a `step` of -1, and the one below for 1.
const neighbour = (step) => listed[listed.indexOf(chosen) + step];

function enableSteps() {
  byId("recording-back").disabled = !neighbour(-1);
  byId("recording-on").disabled = !neighbour(1);
}

async function openRecording(recording) {
  choose(recording);
  await onChoice(recording);
  revealReview();
}

// The long list fills the window, so the page must scroll to the recording that was opened below it.
export function revealReview() {
  if (list.classList.contains("long")) byId("review").scrollIntoView();
}

function setLongList(isLong) {
  list.classList.toggle("long", isLong);
  longListButton.ariaPressed = isLong;
}

// Applies the search and the order.
function arrange() {
  listed = data.recordings.filter(matches).sort(compareRecordings);
  limit = ROWS_AT_ONCE;
  fillTable();
  list.scrollTop = 0;
  [...COLUMNS.keys()].forEach((name, at) => {
    const order = name !== field ? "none" : direction > 0 ? "ascending" : "descending";
    table.tHead.rows[0].cells[at].setAttribute("aria-sort", order);
  });
  const flagged = listed.filter((recording) => recording.flags.length).length;
  const found = search.value ? `${listed.length} of ` : "";
  byId("totals").textContent =
    `${found}${counted(data.recordings.length, "recording")}, ${flagged || "none"} to look at`;
  enableSteps();
  keepInAddress({ sort: field, order: direction, search: search.value });
}

function sortBy(name) {
  direction = name === field ? -direction : isSortedAsText(name) ? 1 : -1;
  field = name;
  arrange();
}

// Builds the table's headings and controls. `showRecording` is called with each recording that the reviewer opens.
export function buildStudy(showRecording) {
  onChoice = showRecording;
  for (const [at, [name, [heading]]] of [...COLUMNS].entries()) {
    const button = element("button", { onclick: () => sortBy(name) }, heading);
    table.tHead.rows[0].append(element("th", { className: at < TEXT_FIELDS.length ? "text" : "" }, button));
  }
  byId("more").addEventListener("click", () => {
    limit += 5 * ROWS_AT_ONCE;
    fillTable();
  });
  search.addEventListener("input", arrange);
  byId("recording-back").addEventListener("click", () => openRecording(neighbour(-1)));
  byId("recording-on").addEventListener("click", () => openRecording(neighbour(1)));
  longListButton.addEventListener("click", () => setLongList(!list.classList.contains("long")));
  longListButton.hidden = data.recordings.length < 5;
  setLongList(data.recordings.length > SHORT_LIST_RECORDINGS);
}

// Sorts and searches as an address says. Returns the recording that it names, or else the first with a person in it.
export function restoreStudy(address) {
  field = COLUMNS.has(address.sort) ? address.sort : "concern";
  direction = address.order === "1" ? 1 : -1;
  search.value = address.search ?? "";
  arrange();
  const namesakes = data.recordings.filter(({ name }) => name === address.recording);
  const named = namesakes.find(({ number }) => String(number) === address.number) ?? namesakes[0];
  choose(named ?? listed.find((recording) => recording.people) ?? listed[0] ?? data.recordings[0]);
  return chosen;
}
