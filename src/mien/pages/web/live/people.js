// The bars: a row for each score, and a column for each person, who keeps it for as long as they keep their id.

import { byId, data, element, personLabel, setText, swatch } from "common/dom.js";
import { formatScore, HIDDEN, isPresent, isUnscored, scoreBar, TOO_SMALL } from "common/scores.js";

const MAX_COLUMNS = 6;
// For each column: the `id` of its person, the time at which they were last `seen`, and a function to `show` their face.
const columns = [];
const expressionColours = new Map(
  data.groups.flatMap(({ lanes }) =>
    lanes.filter(({ kind }) => kind === "classes").map((lane) => [lane.column, lane.colour]),
  ),
);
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

// Makes `cell` the child of `row` with this index, in column of the one that was there.
function setCell(row, index, cell) {
  const old = row.children[index];
  if (old) old.replaceWith(cell);
  else row.append(cell);
}

// Builds a person's column of bars. Returns a function that shows their face in it or, given none, empties it.
function newColumn(person, index) {
  const { colour, units } = person;
  const [expressionSwatch, words] = [swatch("none"), element("span")];
  setCell(
    byId("people"),
    index,
    element("div", { className: "label" }, personLabel(person), " ", expressionSwatch, words),
  );
  for (const heading of headings) setCell(heading, index + 1, personLabel(person));
  const cells = rows.map(([lane, row]) => {
    const [bar, showBar] = scoreBar(lane, colour);
    const value = element("span", { className: "figure" });
    const cell = element("div", { className: "cell" }, bar, value);
    setCell(row, index + 1, cell);
    row.hidden = lane.kind === "action" && !units.includes(lane.column); // the model cannot measure it
    return (score) => {
      showBar(score);
      setText(value, formatScore(score, lane.decimals) + (lane.directions.length && Number.isFinite(score) ? "°" : ""));
      cell.classList.toggle("unscored", isUnscored(score));
      cell.classList.toggle("present", isPresent(lane, score));
    };
  });
  return (face) => {
    setText(words, !face ? "not in view" : face.is_too_small ? "face too small" : face.expression);
    expressionSwatch.hidden = !expressionColours.has(face?.expression);
    expressionSwatch.style.background = expressionColours.get(face?.expression) ?? "none";
    for (const [at, show] of cells.entries()) {
      const isTooSmall = face?.is_too_small && rows[at][0].kind !== "visibility";
      show(face && (face.scores[at] ?? (isTooSmall ? TOO_SMALL : HIDDEN)));
    }
  };
}

// Returns the index of a column for a newcomer, if there is one. It is that of someone who cannot come back; or else
// a new one; or else that of whoever has been away longest.
function freeColumn(time) {
  const longestAway = columns.reduce((best, column, at) => (column.seen < columns[best].seen ? at : best), 0);
  const away = time - (columns[longestAway]?.seen ?? time);
  if (away > data.remembered_seconds) return longestAway;
  if (columns.length < MAX_COLUMNS) return columns.length;
  return away > 0 ? longestAway : undefined;
}

// Shows the faces of the frame at `time`, as `_scores` in streaming/live.py describes them.
export function showPeople(faces, time) {
  const faceOf = (id) => faces.find((face) => face.id === id);
  for (const column of columns) if (faceOf(column.id)) column.seen = time;
  let withoutColumn = 0;
  for (const face of faces.filter(({ id }) => !columns.some((column) => column.id === id))) {
    const at = freeColumn(time);
    if (at === undefined) withoutColumn++;
    else columns[at] = { id: face.id, seen: time, show: newColumn(face, at) };
  }
  for (const { id, show } of columns) show(faceOf(id));
  document.body.style.setProperty("--people", columns.length);
  setText(others, withoutColumn ? `and ${withoutColumn} more, without bars` : columns.length ? "" : "No face");
}

byId("people").after(others);
