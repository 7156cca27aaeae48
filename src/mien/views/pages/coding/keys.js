import { play, showFrameToCode, showRest } from "coding/pictures.js";
import { ABSENT, CANNOT_TELL } from "coding/work.js";
import { byId } from "common/dom.js";

const ANSWERS = new Map([
  ["0", ABSENT],
  ["x", CANNOT_TELL],
  ["?", CANNOT_TELL],
  ...[..."12345"].map((digit, at) => [digit, at + 1]),
  ...[..."abcde"].map((letter, at) => [letter, at + 1]),
]);

export function listenToKeys(actions) {
  const moves = new Map([
    ["arrowup", () => actions.stepUnit(-1)],
    ["arrowdown", () => actions.stepUnit(1)],
    ["arrowleft", () => actions.stepFrame(-1)],
    ["arrowright", () => actions.stepFrame(1)],
    ["r", showRest],
  ]);
  const deeds = new Map([
    ...[...ANSWERS].map(([key, answer]) => [key, () => actions.answer(answer)]),
    ["enter", actions.finishFrame],
    ["backspace", actions.clear],
    ["p", () => play()],
  ]);
  const isCoding = () => !byId("work").hidden;

  addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase();
    const isOthers =
      event.ctrlKey || event.metaKey || event.altKey || (key === "enter" && event.target.matches("button"));
    if (!isCoding() || isOthers || !(moves.has(key) || deeds.has(key))) return;
    event.preventDefault();
    // A key that is held too long must not code frames that nobody looked at.
    if (moves.has(key) || !event.repeat) (moves.get(key) ?? deeds.get(key))();
  });
  addEventListener("keyup", (event) => isCoding() && event.key?.toLowerCase() === "r" && showFrameToCode());
  addEventListener("blur", () => isCoding() && showFrameToCode());
  // A button that kept the focus after a click would take the next Enter.
  byId("work").addEventListener("click", (event) => event.detail && event.target.blur());
}
