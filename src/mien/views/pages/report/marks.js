// What is drawn on the picture: each person's box and id, and the chosen one's sides and gaze.

import { byId, data } from "common/dom.js";
import { naturalSize, photo, video } from "report/media.js";
import { change, view, whenChanged } from "report/view.js";

const TEXT_PIXELS = 12;
// In face widths: the height of a close-up, how far a face strays before it follows, and a gaze at right angles.
const CLOSE_UP_SPAN = 1.7;
const CLOSE_UP_SLACK = 0.2;
const GAZE_LENGTH = 1.2;
const [screen, stage, marks, closeUpButton] = ["screen", "stage", "marks", "close-up"].map(byId);
let isCloseUp = false;
let framed; // the box that the close-up is centred on

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(marks.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function boxOf(person, slot) {
  const [x, y, width, height] = data.box.map((column) => view.scores.valueAt(person, column, slot));
  return width > 0 ? { x, y, width, height } : undefined;
}

function gazeOf(person, slot, { x, y, width, height }) {
  const angles = data.gaze.map((column) => view.scores.valueAt(person, column, slot));
  if (!angles.every(Number.isFinite)) return [];
  const [yaw, pitch] = angles.map((degrees) => (degrees * Math.PI) / 180);
  const [x1, y1] = [x + width / 2, y]; // above the eyes, to leave them clear
  const x2 = x1 + GAZE_LENGTH * width * Math.sin(view.recording.mirrored ? -yaw : yaw) * Math.cos(pitch);
  const y2 = y1 - GAZE_LENGTH * width * Math.sin(pitch);
  return [shape("line", { class: "gaze", x1, y1, x2, y2 }), shape("circle", { cx: x2, cy: y2, r: height / 40 })];
}

function sidesOf({ x, y, width, height }, gap) {
  const places = [
    { x: x - gap, "text-anchor": "end" },
    { x: x + width + gap, "text-anchor": "start" },
  ];
  if (view.recording.mirrored) places.reverse();
  return Object.entries(data.sides).map(([side, colour], at) =>
    shape("text", { ...places[at], class: side, y: y + height / 2, color: colour }, side[0].toUpperCase()),
  );
}

function markOf(person, slot, textSize) {
  const box = boxOf(person, slot);
  if (!box) return [];
  const isChosen = person === view.person;
  const id = shape("text", { x: box.x, y: Math.max(box.y - textSize / 3, textSize) }, `#${person.id}`);
  const details = isChosen ? [...sidesOf(box, textSize / 3), ...gazeOf(person, slot, box)] : [];
  const mark = shape("g", { color: person.colour, "aria-current": isChosen }, shape("rect", box), id, ...details);
  mark.addEventListener("pointerdown", () => change({ person }));
  return [mark];
}

// Moves the picture under the screen, and gives how much it is enlarged. `fit` is screen pixels to the file's.
function frameTheFace(box, [width, height], fit) {
  const hasStrayed = (name) => Math.abs(box[name] - framed[name]) > CLOSE_UP_SLACK * box.width;
  if (box && (!framed || ["x", "y", "width"].some(hasStrayed))) framed = box;
  if (!isCloseUp || !framed) {
    stage.style.transform = "";
    return 1;
  }
  const zoom = Math.max(Math.min(screen.clientWidth, screen.clientHeight) / (CLOSE_UP_SPAN * framed.width * fit), 1);
  const across = fit * (width / 2 - framed.x - framed.width / 2);
  const down = fit * (height / 2 - framed.y - 0.45 * framed.height);
  stage.style.transform = `scale(${zoom}) translate(${across}px, ${down}px)`;
  return zoom;
}

function draw() {
  if (!view.recording) return;
  const size = view.recording.size ?? naturalSize();
  const fit = Math.min(screen.clientWidth / size[0], screen.clientHeight / size[1]);
  if (!(fit > 0 && size[0])) return marks.replaceChildren();
  const slot = view.scores.slotAt(view.time);
  const zoom = frameTheFace(view.person && boxOf(view.person, slot), size, fit);
  const textSize = TEXT_PIXELS / fit / zoom;
  marks.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  marks.style.cssText = `font-size: ${textSize}px; --line: ${1 / zoom}px`;
  marks.replaceChildren(...view.scores.people.flatMap((person) => markOf(person, slot, textSize)));
}

export function toggleCloseUp() {
  isCloseUp = !isCloseUp;
  closeUpButton.setAttribute("aria-pressed", isCloseUp);
  draw();
}

whenChanged(["scores", "person"], () => {
  framed = undefined;
});
whenChanged(["scores", "person", "time"], draw);
video.addEventListener("loadedmetadata", draw);
photo.addEventListener("load", draw);
closeUpButton.addEventListener("click", toggleCloseUp);
new ResizeObserver(draw).observe(screen);
