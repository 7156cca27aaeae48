// A row for each score and each kind of event: its name, its value now, and its timeline or, for a photo, its bar.

import { byId, data, element, setText, swatch } from "common/dom.js";
import { describeScore, isPresent, isUnscored, scoreBar } from "common/scores.js";
import { eventName } from "report/events.js";
import { isStill } from "report/media.js";
import { BACKGROUNDS, limitsOf, Painter } from "report/painting.js";
import { INSTANT } from "report/scores.js";
import { view, whenChanged } from "report/view.js";

// These kinds of event are drawn in the lane of their own score.
const KINDS_OF_A_SCORE = ["action_unit", "combination", "score"];
const KINDS_WITHOUT_A_LANE = [...KINDS_OF_A_SCORE, "hidden"];
const field = byId("field");
let rows = [];

function heading(title, ...columns) {
  const names = columns.map((name) => element("span", {}, name));
  return element("div", { className: "heading" }, element("h3", {}, title), ...names);
}

function laneRow(name, label, ...cells) {
  const row = element(
    "div",
    { className: "lane" },
    element("span", { className: "label", title: label }, label),
    ...cells,
  );
  row.dataset.lane = name;
  return row;
}

// This and `scoreRow` return a row's element, a function that paints its timeline, and one that shows a slot's values.
function eventRow(kind, lanes) {
  const events = view.person.events.filter((event) => event.kind === kind);
  const [canvas, now] = [element("canvas"), element("span", { className: "figure score label" })];
  const row = laneRow(kind, kind.replaceAll("_", " "), now, canvas);
  row.classList.add("events");
  const colours = new Map(lanes.filter((lane) => lane.kind === "classes").map((lane) => [lane.column, lane.colour]));
  return {
    row,
    paint: (painter) => painter.paintEvents(canvas, events, ({ name, side }) => colours.get(name) ?? data.sides[side]),
    show(slot) {
      const { scores } = view;
      const current = events.filter(
        ({ onset, offset }) => onset < scores.edges[slot] + INSTANT && scores.edges[slot] + INSTANT < offset,
      );
      row.classList.toggle("present", current.length > 0);
      setText(now, current.map(eventName).join(", "));
    },
  };
}

function scoreRow(lane) {
  const { scores, person } = view;
  const columns = lane.kind === "action" ? [lane.column, lane.intensity, ...lane.sides] : [lane.column];
  const figures = columns.map((_, at) => element("span", { className: at ? "figure" : "figure score" }));
  const [picture, showBar] = isStill() ? scoreBar(lane) : [element("canvas")];
  const limits = limitsOf(scores, person, lane);
  const row = laneRow(lane.column, lane.label, ...figures, picture);
  row.classList.toggle("detailed", lane.kind === "action");
  if (lane.kind === "level" && !isStill()) {
    const scale = limits.map((limit) => describeScore(lane, limit, scores.decimalsOf(lane.column))).join(" to ");
    row.firstChild.append(element("span", { className: "muted" }, ` (${scale})`));
  }
  const events = person.events.filter(({ kind, name }) => KINDS_OF_A_SCORE.includes(kind) && name === lane.column);
  return {
    row,
    paint: (painter) => painter.paintScores(picture, lane, limits, events),
    show(slot) {
      const values = columns.map((column) => scores.valueAt(person, column, slot));
      values.forEach((value, at) => {
        const text = at && isUnscored(value) ? "–" : describeScore(lane, value, scores.decimalsOf(columns[at]));
        setText(figures[at], text);
      });
      row.classList.toggle("present", isPresent(lane, values[0]));
      row.classList.toggle("unscored", isUnscored(values[0]));
      showBar?.(values[0]);
    },
  };
}

function buildLanes() {
  const groups = view.person ? data.layouts[view.recording.layout] : [];
  const lanes = groups.flatMap((group) => group.lanes);
  const kinds = new Set(view.person?.events.map((event) => event.kind));
  const eventRows = [...kinds]
    .filter((kind) => !KINDS_WITHOUT_A_LANE.includes(kind))
    .sort()
    .map((kind) => eventRow(kind, lanes));
  rows = [];
  byId("lanes").replaceChildren();
  function add(title, added) {
    if (added.length) byId("lanes").append(title, ...added.map(({ row }) => row));
    rows.push(...added);
  }

  add(heading("Events"), eventRows);
  for (const group of groups) {
    const measured = group.lanes.filter(({ kind, column }) => kind !== "action" || view.person.units.includes(column));
    const columns = group.lanes[0].kind === "action" ? ["", "0–5", ...Object.keys(data.sides)] : [];
    add(heading(group.title, ...columns), measured.map(scoreRow));
  }
}

function paint() {
  if (!view.person || !field.clientWidth) return;
  const painter = new Painter(view, field.clientWidth);
  for (const row of rows) row.paint(painter);
}

function show() {
  const slot = view.scores.slotAt(view.time);
  for (const row of rows) row.show(slot);
}

const legend = {
  hidden: "var(--hatch)",
  ...BACKGROUNDS,
  "more on the right": data.sides.right,
  "more on the left": data.sides.left,
  event: "linear-gradient(#0000 75%, var(--ink) 0)",
};
byId("key").append(...Object.entries(legend).map(([name, colour]) => element("span", {}, swatch(colour), name)));
whenChanged(["scores", "person"], buildLanes);
whenChanged(["scores", "person", "range"], paint);
whenChanged(["scores", "person", "time"], show);
new ResizeObserver(paint).observe(field);
