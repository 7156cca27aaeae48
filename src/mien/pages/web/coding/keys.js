// The coding page's keyboard shortcuts.

import { ABSENT, CANNOT_TELL } from "coding/answers.js";
import { playMoments, showFrameToCode, showRest } from "coding/pictures.js";
import { byId } from "common/dom.js";

const ANSWER_KEYS = new Map([
  ["0", ABSENT],
  ["x", CANNOT_TELL],
  ["?", CANNOT_TELL],
  ...[..."12345"].map((digit, index) => [digit, index + 1]),
  ...[..."abcde"].map((letter, index) => [letter, index + 1]),
]);

// Binds the keys to `actions`, which are the functions of coding/main.js.
export function listenToKeys(actions) {
  const repeatingKeys = new Map([
    ["arrowup", () => actions.stepUnit(-1)],
    ["arrowdown", () => actions.stepUnit(1)],
    ["arrowleft", () => actions.stepFrame(-1)],
    ["arrowright", () => actions.stepFrame(1)],
    ["r", showRest],
  ]);
  // These act once however long they are held, so that they cannot code frames that nobody looked at.
  const singleKeys = new Map([
    ...[...ANSWER_KEYS].map(([key, answer]) => [key, () => actions.answer(answer)]),
    ["enter", actions.finishFrame],
    ["backspace", actions.clearAnswer],
    ["p", () => playMoments()],
  ]);
  const isCoding = () => !byId("work").hidden;

  addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase();
    const action = repeatingKeys.get(key) ?? singleKeys.get(key);
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    const pressesButton = key === "enter" && event.target.matches("button") && !event.repeat;
    if (!isCoding() || !action || hasModifier || pressesButton) return;
    event.preventDefault();
    // The coder has gone back to coding, so the next Enter is meant for the frame and not for a focused button.
    document.activeElement.blur();
    if (repeatingKeys.has(key) || !event.repeat) action();
  });
  addEventListener("keyup", (event) => isCoding() && event.key?.toLowerCase() === "r" && showFrameToCode());
  addEventListener("blur", () => isCoding() && showFrameToCode());
  // A button that kept the focus after a click would take the next Enter.
  byId("work").addEventListener("click", (event) => event.detail && event.target.blur());
}
