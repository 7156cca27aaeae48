import { ABSENT, CANNOT_TELL } from "coding/work.js";
import { byId, data, element } from "common/dom.js";

const CHOICES = [
  [ABSENT, "absent"],
  ...[..."ABCDE"].map((letter, at) => [at + 1, letter]),
  [CANNOT_TELL, "cannot tell"],
];

export function buildUnits(onAnswer) {
  const rows = data.units.map(({ label }, unit) => {
    const buttons = CHOICES.map(([answer, text]) =>
      element("button", { type: "button", tabIndex: -1, onclick: () => onAnswer(answer, unit) }, text),
    );
    return element(
      "div",
      { role: "group", ariaLabel: label },
      element("span", { className: "label" }, label),
      ...buttons,
    );
  });
  byId("units").replaceChildren(...rows);
}

export function showUnits(answers, current) {
  for (const [unit, row] of [...byId("units").children].entries()) {
    row.ariaCurrent = String(unit === current);
    for (const [at, button] of row.querySelectorAll("button").entries()) {
      button.ariaPressed = String(answers[unit] === CHOICES[at][0]);
    }
  }
}

export function scrollToUnit(unit) {
  byId("units").children[unit]?.scrollIntoView({ block: "nearest" });
}
