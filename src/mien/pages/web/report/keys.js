// The report's own keys. Every other key, and any with Ctrl, Alt or Cmd, is the browser's.

import { stepEvent } from "report/events.js";
import { toggleCloseUp } from "report/marks.js";
import { isStill } from "report/media.js";
import { stepFrame, stepSecond, togglePlaying } from "report/player.js";
import { showWhole, zoom } from "report/ruler.js";
import { view } from "report/view.js";

const step = (direction) => (press) => (press.shiftKey ? stepSecond(direction) : stepFrame(direction));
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

// Whether the focus was last moved by a click or a tap, and not by Tab.
let isFocusFromPointer = false;

// A control that has the focus keeps the keys that work it. But a button that was clicked does not keep Space:
// someone who uses the mouse does not think of it as having the focus, and means to play.
function belongsToControl({ target, key }) {
  if (target.matches("input[type=search]")) return true;
  if (key === " ") return target.matches("button, select") && !isFocusFromPointer;
  return key.startsWith("Arrow") && target.id === "pan";
}

addEventListener("pointerdown", () => {
  isFocusFromPointer = true;
});
addEventListener("keydown", (press) => {
  if (press.key === "Tab") isFocusFromPointer = false;
  const action = ACTIONS.get(press.key.toLowerCase());
  if (!action || press.ctrlKey || press.altKey || press.metaKey || belongsToControl(press) || !view.recording) return;
  if (isStill() && action !== toggleCloseUp) return;
  press.preventDefault();
  // Firefox presses a focused button when Space is released, whatever was done when it went down.
  if (press.key === " " && press.target.matches("button, select")) press.target.blur();
  action(press);
});
