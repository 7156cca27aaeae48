// What is drawn on the picture: each person's box and id, and the chosen one's sides and gaze.

import { byId, data, setText } from "common/dom.js";
import { TOO_SMALL } from "common/scores.js";
import { naturalSize, photo, video } from "report/media.js";
import { change, view, whenChanged } from "report/view.js";

const TEXT_PIXELS = 12;
// These are in face widths: the height of a close-up, how far the face may stray before the close-up follows it,
// and the length of the arrow for a gaze at right angles to the camera.
const CLOSE_UP_SPAN = 1.7;
const CLOSE_UP_SLACK = 0.2;
const GAZE_LENGTH = 1.6;
const radians = (degrees) => (degrees * Math.PI) / 180;
const [screen, stage, marks, closeUpButton] = ["screen", "stage", "marks", "close-up"].map(byId);
let isCloseUp = false;
let framed; // the box that the close-up is centred on

// Makes an SVG element.
function shape(tag, attributes, ...children) {
  const made = document.createElementNS(marks.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Returns a shape over a wider, dark copy of itself, so that it shows on any picture.
const outlined = (tag, attributes) => [shape(tag, { ...attributes, class: "outline" }), shape(tag, attributes)];

function boxOf(person, slot) {
  const [x, y, width, height] = data.box.map((column) => view.scores.valueAt(person, column, slot));
  return width > 0 ? { x, y, width, height } : undefined;
}

// Returns a function that turns an offset towards the person's own left, and up their face, into the picture's x and y.
// It allows for a mirrored recording, and for a head that leans or a video that lies on its side.
function faceAxes(person, slot) {
  const roll = radians(Number(view.scores.valueAt(person, "roll", slot)) || 0);
  const handedness = view.recording.mirrored ? -1 : 1;
  return (left, up) => [
    handedness * (left * Math.cos(roll) + up * Math.sin(roll)),
    left * Math.sin(roll) - up * Math.cos(roll),
  ];
}

const gazeAngles = (person, slot) => data.gaze.map((column) => view.scores.valueAt(person, column, slot));

// Returns the arrow of a gaze. It starts in the middle of the face, so that the eyes stay clear to check it against.
function gazeArrow(person, slot, { x, y, width, height }, headSize) {
  const angles = gazeAngles(person, slot);
  if (!angles.every(Number.isFinite)) return [];
  const [yaw, pitch] = angles.map(radians);
  const direction = faceAxes(person, slot)(Math.sin(yaw) * Math.cos(pitch), Math.sin(pitch));
  const length = GAZE_LENGTH * width * Math.hypot(...direction);
  const degrees = (Math.atan2(direction[1], direction[0]) * 180) / Math.PI;
  const transform = `translate(${x + width / 2} ${y + height / 2}) rotate(${degrees})`;
  const head = Math.min(headSize, length / 2);
  const d = `M 0 0 H ${length} m ${-head} ${-head} l ${head} ${head} l ${-head} ${head}`;
  return [shape("g", { class: "gaze", transform }, ...outlined("path", { d }))];
}

// Returns a gaze in words, such as "Gaze: 20° to their left, 5° up".
function describeGaze(angles) {
  if (angles.includes(TOO_SMALL)) return "Gaze: the face is too small to tell";
  if (!angles.every(Number.isFinite)) return "Gaze: not seen";
  const [yaw, pitch] = angles.map(Math.round);
  const parts = [
    yaw && `${Math.abs(yaw)}° to their ${yaw < 0 ? "right" : "left"}`,
    pitch && `${Math.abs(pitch)}° ${pitch < 0 ? "down" : "up"}`,
  ].filter(Boolean);
  return `Gaze: ${parts.join(", ") || "straight at the camera"}`;
}

function showGazeInWords() {
  const { scores, person, time } = view;
  byId("gaze").hidden = !person?.codes.has(data.gaze[0]);
  if (person) setText(byId("gaze-words"), describeGaze(gazeAngles(person, scores.slotAt(time))));
}

// Returns the letters R and L, just outside the box on the person's own right and left.
function sideLetters(person, slot, { x, y, width, height }, textSize) {
  const leftward = faceAxes(person, slot)(1, 0);
  const reach = Math.min(width / Math.abs(leftward[0]), height / Math.abs(leftward[1])) / 2 + 0.8 * textSize;
  return Object.entries(data.sides).map(([side, colour]) => {
    const [across, down] = leftward.map((share) => share * (side === "left" ? reach : -reach));
    const place = { x: x + width / 2 + across, y: y + height / 2 + down + textSize / 3, "text-anchor": "middle" };
    return shape("text", { ...place, class: side, color: colour }, side[0].toUpperCase());
  });
}

// Returns everything that is drawn for one person. A click on it chooses them.
function personMarks(person, slot, textSize) {
  const box = boxOf(person, slot);
  if (!box) return [];
  const isChosen = person === view.person;
  const id = shape("text", { x: box.x, y: Math.max(box.y - textSize / 3, textSize) }, `#${person.id}`);
  const details = isChosen
    ? [...sideLetters(person, slot, box, textSize), ...gazeArrow(person, slot, box, textSize / 2)]
    : [];
  const attributes = { color: person.colour, "aria-current": isChosen };
  const group = shape("g", attributes, ...outlined("rect", box), id, ...details);
  group.addEventListener("pointerdown", () => change({ person }));
  return [group];
}

// For the close-up, enlarges and moves the picture so that the face fills the screen. Returns the enlargement.
// `fit` is the number of screen pixels to one of the file's, before that.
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
  marks.replaceChildren(...view.scores.people.flatMap((person) => personMarks(person, slot, textSize)));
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
whenChanged(["scores", "person", "time"], showGazeInWords);
video.addEventListener("loadedmetadata", draw);
photo.addEventListener("load", draw);
closeUpButton.addEventListener("click", toggleCloseUp);
new ResizeObserver(draw).observe(screen);
