// The list of a person's events. Choosing one shows its apex or, if it has none, its first frame.

import { byId } from "common/dom.js";
import { clock } from "common/wording.js";
import { remember, remembered } from "report/memory.js";
import { stopAt } from "report/player.js";
import { choosableRow, markRow } from "report/rows.js";
import { INSTANT } from "report/scores.js";
import { view, whenChanged } from "report/view.js";

const PAGE = 200;
const [list, kinds] = ["event-list", "kind"].map(byId);
let wantedKind = remembered.kind ?? "";
let listed = [];
let first = 0; // of those on the page
let current; // its place in `listed`, for as long as the video stays on it

const momentOf = (event) => event.apex ?? event.onset;

function rowOf(event, at) {
  const side = ["left", "right"].includes(event.side) ? ` (${event.side})` : "";
  const length = `${(event.offset - event.onset).toFixed(2)} s`;
  const cells = [event.label + side, clock(event.onset, 2), length, event.peak?.toFixed(2) ?? ""];
  return choosableRow(
    cells.map((cell) => [cell]),
    1,
    () => choose(first + at),
  );
}

function showPage(start) {
  first = start;
  byId("events").tBodies[0].replaceChildren(...listed.slice(first, first + PAGE).map(rowOf));
  byId("earlier").hidden = !first;
  byId("later").hidden = first + PAGE >= listed.length;
  list.scrollTop = 0;
}

function choose(place) {
  stopAt(momentOf(listed[place]));
  current = place;
  if (place < first || place >= first + PAGE) showPage(place - (place % PAGE));
  markRow(list, place - first);
}

// From an event to its neighbour in the list; from anywhere else, to the nearest that begins in that direction.
export function stepEvent(direction) {
  const after = listed.findIndex((event) => event.onset > view.time - INSTANT);
  const next = after < 0 ? listed.length : after;
  const place = current === undefined ? next - (direction < 0) : current + direction;
  if (listed[place]) choose(place);
}

function fill() {
  const events = view.person?.events ?? [];
  const known = [...new Set(events.map((event) => event.kind))].sort();
  kinds.replaceChildren(
    new Option("all kinds", ""),
    ...known.map((kind) => new Option(kind.replaceAll("_", " "), kind)),
  );
  kinds.value = known.includes(wantedKind) ? wantedKind : "";
  listed = events.filter((event) => ["", event.kind].includes(kinds.value));
  current = undefined;
  byId("event-count").textContent = listed.length.toLocaleString("en");
  showPage(0);
}

// Stepping through an event's own frames keeps the place in the list.
function leaveEvent() {
  const event = listed[current];
  if (event && (view.time < event.onset - INSTANT || view.time > event.offset)) {
    current = undefined;
    markRow(list, -1);
  }
}

whenChanged(["scores", "person"], fill);
whenChanged(["time"], leaveEvent);
kinds.addEventListener("change", () => {
  wantedKind = kinds.value;
  remember({ kind: wantedKind });
  fill();
});
byId("earlier").addEventListener("click", () => showPage(first - PAGE));
byId("later").addEventListener("click", () => showPage(first + PAGE));
byId("event-back").addEventListener("click", () => stepEvent(-1));
byId("event-on").addEventListener("click", () => stepEvent(1));
