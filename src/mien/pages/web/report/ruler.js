// The stretch of time in view: its axis and cursor, and zooming and panning.

import { byId, element } from "common/dom.js";
import { clock } from "common/wording.js";
import { seek } from "report/player.js";
import { change, isInRange, view, whenChanged } from "report/view.js";

const TICK_SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 36000];
const TICK_PIXELS = 64;
const SHORTEST_SECONDS = 0.2;
// A press that moves less than this is a click.
const CLICK_PIXELS = 8;
const [axis, field, pan, cursor, selection] = ["axis", "field", "pan", "cursor", "selection"].map(byId);

// The length of the stretch in seconds; how far along it a time is, from 0 to 1; and the time under a pointer.
const span = () => view.range[1] - view.range[0];
const shareAt = (time) => (time - view.range[0]) / span();
const timeAt = (clientX) =>
  view.range[0] + (span() * (clientX - field.getBoundingClientRect().left)) / field.clientWidth;

// Shows the stretch of this length from this start, or the nearest that the recording has.
export function showStretch(start, seconds) {
  const { whole } = view.scores;
  const length = Math.max(seconds, SHORTEST_SECONDS);
  const first = Math.max(Math.min(start, whole[1] - length), whole[0]);
  change({ range: length < whole[1] - whole[0] ? [first, first + length] : whole });
}

// Zooms in by a factor, or out if it is below 1. The time `around` keeps its place on the screen.
export function zoom(factor, around = view.time) {
  const share = Math.min(Math.max(shareAt(around), 0), 1);
  showStretch(view.range[0] + share * span() * (1 - 1 / factor), span() / factor);
}

export const showWhole = () => change({ range: view.scores.whole });

function drawAxis() {
  const [start, end] = view.range;
  const tick = TICK_SECONDS.find((seconds) => seconds * axis.clientWidth >= TICK_PIXELS * span());
  axis.replaceChildren();
  for (let count = Math.ceil(start / tick); count * tick < end; count++) {
    const label = clock(count * tick, tick < 0.1 ? 2 : tick < 1 ? 1 : 0);
    axis.append(element("span", { style: `left: ${100 * shareAt(count * tick)}%` }, label));
  }
  axis.title = `${clock(start, 2)} to ${clock(end, 2)}`;
  const { whole } = view.scores;
  Object.assign(pan, { min: whole[0], max: whole[1] - span(), value: start });
  for (const id of ["pan", "whole", "zoom-out"]) byId(id).disabled = view.range === whole;
}

// Pans the timelines when the video leaves the stretch that they show.
function followTime() {
  if (!isInRange(view.time)) showStretch(view.time - span() / 4, span());
}

// Calls `onMove` with the press and each move, and `onRelease` at the end, unless the browser took it for scrolling.
function onDrag(target, onMove, onRelease) {
  let press;
  target.addEventListener("pointerdown", (down) => {
    if (down.button) return;
    press = { x: down.clientX, start: view.range[0] };
    target.setPointerCapture(down.pointerId);
  });
  target.addEventListener("pointermove", ({ clientX }) => press && onMove(press, clientX));
  target.addEventListener("pointerup", ({ clientX }) => press && onRelease(press, clientX));
  target.addEventListener("lostpointercapture", () => {
    press = undefined;
    selection.hidden = true;
  });
}

const isClick = (press, x) => Math.abs(x - press.x) < CLICK_PIXELS;

function showSelection(press, x) {
  selection.hidden = isClick(press, x);
  selection.style.left = `${100 * shareAt(timeAt(Math.min(press.x, x)))}%`;
  selection.style.width = `${Math.abs(x - press.x)}px`;
}

function seekOrZoom(press, x) {
  if (isClick(press, x)) return seek(timeAt(press.x));
  const start = Math.max(timeAt(Math.min(press.x, x)), view.range[0]);
  showStretch(start, Math.min(timeAt(Math.max(press.x, x)), view.range[1]) - start);
  if (view.range !== view.scores.whole) change({ draggedRange: view.range });
  if (!isInRange(view.time)) seek(view.range[0]);
}

// A plain wheel is left to scroll the page.
function onWheel(wheel) {
  const sideways = wheel.shiftKey ? wheel.deltaX + wheel.deltaY : wheel.deltaX;
  if (wheel.ctrlKey) zoom(2 ** (-wheel.deltaY / 150), timeAt(wheel.clientX));
  else if (wheel.shiftKey || Math.abs(sideways) > Math.abs(wheel.deltaY)) {
    showStretch(view.range[0] + (span() * sideways) / field.clientWidth, span());
  } else return;
  wheel.preventDefault();
}

onDrag(field, showSelection, seekOrZoom);
onDrag(
  axis,
  (press, x) => showStretch(press.start + timeAt(press.x) - timeAt(x), span()),
  (press, x) => isClick(press, x) && seek(timeAt(x)),
);
field.addEventListener("wheel", onWheel, { passive: false });
pan.addEventListener("input", () => showStretch(pan.valueAsNumber, span()));
byId("zoom-in").addEventListener("click", () => zoom(2));
byId("zoom-out").addEventListener("click", () => zoom(1 / 2));
byId("whole").addEventListener("click", showWhole);
whenChanged(["range"], drawAxis);
whenChanged(["time"], followTime);
whenChanged(["time", "range"], () => {
  const share = isInRange(view.time) ? Math.max(shareAt(view.time), 0) : shareAt(view.time);
  cursor.style.left = `${100 * share}%`;
});
new ResizeObserver(() => view.scores && drawAxis()).observe(axis);
