// The bars: a row for each score, and a column for each person, who keeps it for as long as they keep their id.

import { byId, data, element, setText, swatch } from "common/dom.js";
import { figure, isPresent, scoreBar } from "common/scores.js";

const MOST_PLACES = 6;
const places = [];
const others = element("span", { className: "muted" });

function addRow(group, first) {
  const row = element("div", { className: "lane" }, first);
  group.append(row);
  return row;
}

const headings = [];
const rows = [];
for (const { title, lanes } of data.groups) {
  const group = element("div", { className: "group" });
  headings.push(addRow(group, element("h3", {}, title)));
  for (const lane of lanes) {
    const row = addRow(group, element("span", { className: "label", title: lane.label }, lane.label));
    row.dataset.lane = lane.column;
    rows.push([lane, row]);
  }
  // The action units are the longest group, and fill the first column of the page by themselves.
  if (lanes[0].kind === "action") byId("scores").prepend(group);
  else byId("scores").append(group);
}

// Puts `cell` in a row's column for this place, in the stead of whoever had it.
function put(row, place, cell) {
  const old = row.children[place + 1];
  if (old) old.replaceWith(cell);
  else row.append(cell);
}

function newColumn({ id, colour, units }, place) {
  const name = () => [swatch(colour), `#${id}`];
  const words = element("span");
  put(byId("people"), place - 1, element("div", { className: "label" }, element("b", {}, ...name()), " ", words));
  for (const heading of headings) put(heading, place, element("b", { className: "cell" }, ...name()));
  const cells = rows.map(([lane, row]) => {
    const [bar, showBar] = scoreBar(lane, colour);
    const value = element("span", { className: "figure" });
    const cell = element("div", { className: "cell" }, bar, value);
    put(row, place, cell);
    row.hidden = lane.kind === "action" && !units.includes(lane.column); // the model cannot measure it
    return (score) => {
      showBar(score);
      setText(value, figure(score, lane.decimals));
      cell.classList.toggle("present", isPresent(lane, score));
    };
  });
  return (face) => {
    setText(words, face ? face.expression : "not in view");
    for (const [at, show] of cells.entries()) show(face?.scores[at]);
  };
}

// The place of someone who cannot come back; else a new one; else that of whoever has been away longest.
function freePlace(time) {
  const longestAway = places.reduce((best, place, at) => (place.seen < places[best].seen ? at : best), 0);
  const away = time - (places[longestAway]?.seen ?? time);
  if (away > data.remembered_seconds) return longestAway;
  if (places.length < MOST_PLACES) return places.length;
  return away > 0 ? longestAway : undefined;
}

export function showPeople(faces, time) {
  const faceOf = (id) => faces.find((face) => face.id === id);
  for (const place of places) if (faceOf(place.id)) place.seen = time;
  let unplaced = 0;
  for (const face of faces.filter(({ id }) => !places.some((place) => place.id === id))) {
    const at = freePlace(time);
    if (at === undefined) unplaced++;
    else places[at] = { id: face.id, seen: time, show: newColumn(face, at) };
  }
  for (const { id, show } of places) show(faceOf(id));
  setText(others, unplaced ? `and ${unplaced} more, without bars` : places.length ? "" : "No face");
}

byId("people").after(others);
