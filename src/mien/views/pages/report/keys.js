// The report's own keys. Every other key, and any with Ctrl, Alt or Cmd, is the browser's.

import { stepEvent } from "report/events.js";
import { toggleCloseUp } from "report/marks.js";
import { isStill } from "report/media.js";
import { stepFrame, stopAt, togglePlaying } from "report/player.js";
import { showWhole, zoom } from "report/ruler.js";
import { view } from "report/view.js";

const step = (direction) => (press) => (press.shiftKey ? stopAt(view.time + direction) : stepFrame(direction));
const ACTIONS = new Map([
  ["arrowleft", step(-1)],
  ["arrowright", step(1)],
  ["n", () => stepEvent(1)],
  ["p", () => stepEvent(-1)],
  [" ", togglePlaying],
  ["+", () => zoom(2)],
  ["=", () => zoom(2)],
  ["-", () => zoom(1 / 2)],
  ["0", showWhole],
  ["c", toggleCloseUp],
]);

// A control that has the focus keeps the keys that work it.
function isTaken({ target, key }) {
  if (target.matches("input[type=search]")) return true;
  return key === " " ? target.matches("button, select") : key.startsWith("Arrow") && target.id === "pan";
}

addEventListener("keydown", (press) => {
  const action = ACTIONS.get(press.key.toLowerCase());
  if (!action || press.ctrlKey || press.altKey || press.metaKey || isTaken(press) || !view.recording) return;
  if (isStill() && action !== toggleCloseUp) return;
  press.preventDefault();
  action(press);
});
