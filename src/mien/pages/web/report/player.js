// Playing and stepping. A paused video always shows the very frame whose scores are shown.

import { byId, setText } from "common/dom.js";
import { clock } from "common/wording.js";
import { watchFrames } from "report/exactness.js";
import { findOrigin, isStill, video } from "report/media.js";
import { INSTANT } from "report/scores.js";
import { change, isInRange, view, whenChanged } from "report/view.js";

// At a frame's own time, rounding decides whether a browser shows it or the one before. So the video is moved a
// little way into the frame: half of it, but no less and no more than these seconds.
const INSIDE_A_FRAME = 0.001;
const MOST_INSIDE_A_FRAME = 0.008;
const position = byId("position");
let origin = 0; // the browser's time at mien's time 0
let isLoaded = false;

const length = () =>
  Math.max(view.scores.whole[1], isLoaded && Number.isFinite(video.duration) ? video.duration - origin : 0);

// While the timelines show a stretch that the reviewer dragged, playing and stepping stay inside it.
const isConfined = () => view.range === view.draggedRange;
const lastMomentInRange = () => view.range[1] - 2 * INSTANT;
// Whether the timelines have been zoomed or panned to a stretch that the video is not in.
const isElsewhere = () => view.range !== view.scores.whole && !isInRange(view.time);

// Moves the video to the start of the analysed frame at a time, or to the time itself where none was analysed.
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

function stepTo(time) {
  if (isElsewhere()) stopAt(view.range[0]);
  else stopAt(isConfined() ? Math.min(Math.max(time, view.range[0]), lastMomentInRange()) : time);
}

export const stepFrame = (direction) => stepTo(view.scores.neighbour(view.time, direction) ?? view.time);
export const stepSecond = (direction) => stepTo(view.time + direction);

export function togglePlaying() {
  if (!isLoaded) return;
  if (!video.paused) return stopAt(video.currentTime - origin);
  const nextFrame = view.scores.neighbour(view.time, 1);
  const isAtEndOfRange = isConfined() && !(nextFrame < lastMomentInRange());
  if (isElsewhere() || isAtEndOfRange) seek(view.range[0]);
  else if (nextFrame === undefined && view.time > length() - 0.5) seek(0);
  video.playbackRate = Number(byId("speed").value);
  // A pause that comes before the playing has begun is reported as an error.
  video.play().catch(() => {});
}

function followVideo() {
  if (video.paused) return;
  const time = video.currentTime - origin;
  if (isConfined() && time > lastMomentInRange()) return stopAt(lastMomentInRange());
  change({ time });
  requestAnimationFrame(followVideo);
}

// Shows the time and the frame number under the video.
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
  if (isLoaded && video.paused) seek(!video.ended ? view.time : isConfined() ? lastMomentInRange() : length());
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
