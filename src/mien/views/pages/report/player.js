// Playing and stepping. A paused video always shows the very frame whose scores are shown.

import { byId, setText } from "common/dom.js";
import { clock } from "common/wording.js";
import { watchFrames } from "report/exactness.js";
import { findOrigin, isStill, video } from "report/media.js";
import { change, view, whenChanged } from "report/view.js";

// At a frame's own time, rounding decides whether a browser shows it or the one before.
const INSIDE_A_FRAME = 0.001;
const MOST_INSIDE_A_FRAME = 0.008;
const position = byId("position");
let origin = 0;
let isLoaded = false;

const length = () =>
  Math.max(view.scores.whole[1], isLoaded && Number.isFinite(video.duration) ? video.duration - origin : 0);

export function seek(wanted) {
  const { scores } = view;
  const inside = Math.max(Math.min(wanted, length() - INSIDE_A_FRAME), 0);
  const slot = scores.slotAt(inside);
  const time = scores.isAnalysed(slot) ? scores.edges[slot] : inside;
  const halfway = Math.min(scores.frameSeconds(slot) / 2, MOST_INSIDE_A_FRAME);
  if (isLoaded) video.currentTime = origin + time + Math.max(halfway, INSIDE_A_FRAME);
  change({ time });
}

export function stopAt(time) {
  video.pause();
  seek(time);
}

export function stepFrame(direction) {
  stopAt(view.scores.neighbour(view.time, direction) ?? view.time);
}

export function togglePlaying() {
  if (!isLoaded) return;
  if (!video.paused) return stopAt(video.currentTime - origin);
  const isAtTheEnd = view.scores.neighbour(view.time, 1) === undefined && view.time > length() - 0.5;
  if (isAtTheEnd) seek(0);
  video.playbackRate = Number(byId("speed").value);
  // A pause that comes before the playing has begun is reported as an error.
  video.play().catch(() => {});
}

function followVideo() {
  if (video.paused) return;
  change({ time: video.currentTime - origin });
  requestAnimationFrame(followVideo);
}

function showMoment() {
  const { scores, person, time } = view;
  const slot = scores.slotAt(time);
  const words = !scores.isAnalysed(slot) ? ["not analysed"] : [`frame ${scores.frames[slot]}`];
  if (scores.isAnalysed(slot) && !(person && scores.isFound(person, slot))) words.push("face not found");
  setText(byId("moment"), isStill() ? "" : [clock(time, 2), ...words].join(" · "));
  position.max = length();
  position.value = time;
}

function unload() {
  isLoaded = false;
  setText(byId("play"), "Play");
}

whenChanged(["recording"], unload);
video.addEventListener("emptied", unload);
whenChanged(["scores", "person", "time"], showMoment);
video.addEventListener("loadeddata", () => {
  if (isLoaded) return;
  [origin, isLoaded] = [findOrigin(), true];
  watchFrames(origin);
  seek(view.time);
  showMoment();
});
video.addEventListener("play", () => {
  setText(byId("play"), "Pause");
  followVideo();
});
video.addEventListener("pause", () => {
  setText(byId("play"), "Play");
  if (isLoaded && video.paused) seek(video.ended ? length() : view.time);
});
position.addEventListener("input", () => seek(position.valueAsNumber));
byId("play").addEventListener("click", togglePlaying);
byId("frame-back").addEventListener("click", () => stepFrame(-1));
byId("frame-on").addEventListener("click", () => stepFrame(1));
byId("speed").addEventListener("change", ({ target }) => {
  video.playbackRate = Number(target.value);
});
byId("mute").addEventListener("click", ({ target }) => {
  video.muted = !video.muted;
  target.setAttribute("aria-pressed", video.muted);
});
