// The large picture, and the thumbnails of the frame to code, the moments around it and the person at rest.

import { byId, data, element } from "common/dom.js";

const STEP_MILLISECONDS = 250;

let views = [];
let playTimer = null;

// A frame's pictures, in order. Each has its `seconds` from the frame to code, which is null for the one at rest.
function viewsOf({ picture, moments, rest }) {
  const around = moments.map(([seconds, number]) => ({
    seconds,
    number,
    caption: `${seconds < 0 ? "−" : "+"}${Math.abs(seconds)} s`,
  }));
  const inOrder = [...around, { seconds: 0, number: picture, caption: "To code" }].sort(
    (a, b) => a.seconds - b.seconds,
  );
  return [...inOrder, { seconds: null, number: rest, caption: "At rest" }].filter((view) => data.pictures[view.number]);
}

function enlarge(view) {
  byId("large").src = data.pictures[view.number];
  byId("shown").textContent = view.seconds === 0 ? "Code this frame" : `${view.caption}: only to compare`;
  byId("stage").classList.toggle("other", view.seconds !== 0);
}

function thumbnail(view) {
  const picture = element("img", { src: data.pictures[view.number], alt: "", draggable: false });
  const figure = element("figure", {}, picture, element("figcaption", {}, view.caption));
  figure.classList.toggle("own", view.seconds === 0);
  figure.addEventListener("pointermove", () => enlarge(view));
  figure.addEventListener("pointerdown", () => enlarge(view));
  figure.addEventListener("pointerleave", showFrameToCode);
  return figure;
}

export function showPictures(frame) {
  views = viewsOf(frame);
  byId("moments").replaceChildren(...(views.length > 1 ? views.map(thumbnail) : []));
  showFrameToCode();
}

export function showFrameToCode() {
  clearTimeout(playTimer);
  enlarge(views.find((view) => view.seconds === 0));
}

export function showRest() {
  const rest = views.find((view) => view.seconds === null);
  if (rest) enlarge(rest);
}

// Shows the moments one after another, and then the frame to code again.
export function playMoments([next, ...later] = views.filter((view) => view.seconds !== null)) {
  showFrameToCode();
  if (!next) return;
  enlarge(next);
  playTimer = setTimeout(() => playMoments(later), STEP_MILLISECONDS);
}
