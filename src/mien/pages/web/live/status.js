// What the page says about itself: its state, its pace and delay, and the recording.

import { byId, setText } from "common/dom.js";
import { clock, counted } from "common/wording.js";

const LATE_SECONDS = 1;
let shownAt = []; // when each of the last second's frames was drawn
let last; // the frame on the screen

function showState(state, words) {
  document.body.dataset.state = state;
  setText(byId("state"), words);
}

// Records that the frame at `time` has been drawn, `delay` seconds after it happened.
export function noteFrame(time, delay) {
  last = { time, delay };
  shownAt.push(performance.now());
}

function showRecording(recording, isOn) {
  const words = recording && `${recording.name}: ${counted(recording.frames, "frame")}`;
  setText(byId("recording"), !recording ? "Not recorded" : isOn ? `● Recording ${words}` : `Recorded ${words}`);
  byId("recording").classList.toggle("on", Boolean(recording) && isOn);
}

// Shows the status that comes with each answer. See `LiveServer` in streaming/live_server.py.
export function showStatus({ state, words, recording, is_over: isOver }) {
  showRecording(recording, !isOver);
  shownAt = shownAt.filter((moment) => moment > performance.now() - 1000);
  const isLive = state === "live" && last !== undefined;
  if (isLive && last.delay > LATE_SECONDS)
    showState("late", `${last.delay.toFixed(1)} s late: this computer cannot keep up`);
  else showState(state, words);
  const pace = isLive
    ? [`${counted(shownAt.length, "frame")} a second`, `${Math.round(1000 * last.delay)} ms behind`]
    : [];
  setText(byId("pace"), last ? [`${isLive ? "" : "last picture at "}${clock(last.time, 1)}`, ...pace].join(" · ") : "");
}

export function showUnreachable() {
  showStatus({ state: "unreachable", words: "No answer from mien. It may have been closed; still trying" });
  setText(byId("recording"), "");
}
