// The list of a person's events, which can be filtered and which follows the video.
// Choosing an event shows its apex or, if it has none, its first frame.

import { byId, data } from "common/dom.js";
import { clock, matchesSearch } from "common/wording.js";
import { keepInAddress } from "report/address.js";
import { stopAt } from "report/player.js";
import { choosableRow, markRow, scrollToRow } from "report/rows.js";
import { INSTANT } from "report/scores.js";
import { view, whenChanged } from "report/view.js";

const ROWS_ON_A_PAGE = 200;
// A choice in the menu of kinds, for the events of any kind that are on one side of the face.
const ONE_SIDED = "one-sided";
const [list, kindMenu, search] = ["event-list", "kind", "event-search"].map(byId);
let wantedKind = "";
let listed = [];
// These three are indices into `listed`.
let firstOnPage = 0;
let chosen; // the event that was chosen, for as long as the video stays in it
let followed; // the event that the list last scrolled to by itself

const isOneSided = (event) => event.side in data.sides;
const kindsOf = (event) => (isOneSided(event) ? [event.kind, ONE_SIDED] : [event.kind]);

// Returns an event's name as it is shown, such as "AU12 lip corner puller (left)".
export const eventName = (event) => (isOneSided(event) ? `${event.label} (${event.side})` : event.label);

function rowOf(event, indexOnPage) {
  const length = `${(event.offset - event.onset).toFixed(2)} s`;
  const cells = [eventName(event), clock(event.onset, 2), length, event.peak?.toFixed(2) ?? ""];
  return choosableRow(
    cells.map((cell) => [cell]),
    1,
    () => choose(firstOnPage + indexOnPage),
  );
}

function showPage(first) {
  firstOnPage = first;
  byId("events").tBodies[0].replaceChildren(...listed.slice(first, first + ROWS_ON_A_PAGE).map(rowOf));
  byId("earlier").hidden = !first;
  byId("later").hidden = first + ROWS_ON_A_PAGE >= listed.length;
  list.scrollTop = 0;
}

// Turns to the page that holds an event, and returns its index on that page.
function turnTo(index) {
  const indexOnPage = index % ROWS_ON_A_PAGE;
  if (index - indexOnPage !== firstOnPage) showPage(index - indexOnPage);
  return indexOnPage;
}

function choose(index) {
  chosen = index;
  stopAt(listed[index].apex ?? listed[index].onset);
  markRow(list, turnTo(index));
}

// Returns the index of the first event that begins now or later, or the number of events if none does.
function nextIndex() {
  const index = listed.findIndex((event) => event.onset > view.time - INSTANT);
  return index < 0 ? listed.length : index;
}

// Goes from an event to its neighbour in the list, or from anywhere else to the nearest that begins in that direction.
export function stepEvent(direction) {
  const index = chosen === undefined ? nextIndex() - (direction < 0) : chosen + direction;
  if (listed[index]) choose(index);
}

// Scrolls the list to the last event that has begun. Stepping through a chosen event's own frames leaves it alone.
function followVideo() {
  const event = listed[chosen];
  if (event && view.time >= event.onset - INSTANT && view.time <= event.offset) return;
  const latest = Math.max(nextIndex() - 1, 0);
  if (latest === followed && !event) return;
  [chosen, followed] = [undefined, latest];
  markRow(list, -1);
  scrollToRow(list, turnTo(latest));
}

function fillList() {
  const events = view.person?.events ?? [];
  const kinds = [...new Set(events.flatMap(kindsOf))].sort();
  kindMenu.replaceChildren(
    new Option("all kinds", ""),
    ...kinds.map((kind) => new Option(kind.replaceAll("_", " "), kind)),
  );
  kindMenu.value = kinds.includes(wantedKind) ? wantedKind : "";
  listed = events.filter(
    (event) => ["", ...kindsOf(event)].includes(kindMenu.value) && matchesSearch(eventName(event), search.value),
  );
  [chosen, followed] = [undefined, undefined];
  byId("event-count").textContent = listed.length.toLocaleString("en");
  showPage(0);
  followVideo();
}

// Lists only the events of one `kind` whose names hold the words in `find`. Either may be empty.
export function filterEvents({ kind = "", find = "" }) {
  wantedKind = kind;
  if (search.value !== find) search.value = find;
  keepInAddress({ kind, find });
  fillList();
}

whenChanged(["scores", "person"], fillList);
whenChanged(["time"], followVideo);
kindMenu.addEventListener("change", () => filterEvents({ kind: kindMenu.value, find: search.value }));
search.addEventListener("input", () => filterEvents({ kind: wantedKind, find: search.value }));
byId("earlier").addEventListener("click", () => showPage(firstOnPage - ROWS_ON_A_PAGE));
byId("later").addEventListener("click", () => showPage(firstOnPage + ROWS_ON_A_PAGE));
byId("event-back").addEventListener("click", () => stepEvent(-1));
byId("event-on").addEventListener("click", () => stepEvent(1));
