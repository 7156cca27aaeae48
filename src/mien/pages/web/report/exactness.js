// Warns when the browser shows another frame than the one asked for, as it may if a file misstates its frames' length.

import { byId, setText } from "common/dom.js";
import { isFirefox, isInexact, video } from "report/media.js";
import { view } from "report/view.js";

// A frame reaches the screen a little before or after its seek is reported done.
const SETTLING_MILLISECONDS = 300;
const warn = (words) => setText(byId("wrong-frame"), words && `${words}; --embed-video is exact.`);
let shownTime; // of the frame on the screen, on mien's clock
let callbackId;
let timer;

function check() {
  const { scores, time } = view;
  const [shown, wanted] = [shownTime + 0.001, time].map((moment) => scores.slotAt(moment));
  const isOff = shown !== wanted && scores.isAnalysed(shown) && scores.isAnalysed(wanted);
  warn(isOff && video.paused && !video.seeking ? `This browser shows frame ${scores.frames[shown]} here` : "");
}

function checkSoon() {
  clearTimeout(timer);
  if (shownTime !== undefined) timer = setTimeout(check, SETTLING_MILLISECONDS);
}

// Starts to check each frame that is shown. `origin` is the browser's time at mien's time 0.
// Firefox does not report truly which frame it shows, so there the warning goes by the kind of file.
export function watchFrames(origin) {
  if (isFirefox) return warn(isInexact() ? "Firefox may show other frames of this file" : "");
  callbackId = video.requestVideoFrameCallback((_, { mediaTime }) => {
    shownTime = mediaTime - origin;
    checkSoon();
    watchFrames(origin);
  });
}

video.addEventListener("seeked", checkSoon);
video.addEventListener("emptied", () => {
  if (callbackId) video.cancelVideoFrameCallback(callbackId);
  shownTime = undefined;
  checkSoon();
  warn("");
});
