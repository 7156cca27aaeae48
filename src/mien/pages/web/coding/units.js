// The list of action units, each with a button for every answer.

import { ABSENT, CANNOT_TELL } from "coding/answers.js";
import { byId, data, element } from "common/dom.js";

const CHOICES = [
  [ABSENT, "absent"],
  ...[..."ABCDE"].map((letter, index) => [index + 1, letter]),
  [CANNOT_TELL, "cannot tell"],
];

// Builds the rows. A click calls `onAnswer` with the answer and the index of its unit.
export function buildUnits(onAnswer) {
  const rows = data.units.map(({ label }, unit) => {
    const buttons = CHOICES.map(([answer, text]) =>
      element("button", { type: "button", tabIndex: -1, onclick: () => onAnswer(answer, unit) }, text),
    );
    return element(
      "div",
      { role: "group", ariaLabel: label },
      element("span", { className: "unit-name" }, label),
      element("span", { className: "choices" }, ...buttons),
    );
  });
  byId("units").replaceChildren(...rows);
}

// Shows a frame's answers as pressed buttons, and highlights the row with the index `current`.
export function showUnits(answers, current) {
  for (const [unit, row] of [...byId("units").children].entries()) {
    row.ariaCurrent = String(unit === current);
    for (const [index, button] of row.querySelectorAll("button").entries()) {
      button.ariaPressed = String(answers[unit] === CHOICES[index][0]);
    }
  }
}

export function scrollToUnit(unit) {
  byId("units").children[unit]?.scrollIntoView({ block: "nearest" });
}
