// One score as a figure and as a bar. A `lane` is described in views/lanes.py.
// A score is null where it was hidden, and undefined where there is no face to score.

import { element } from "common/dom.js";

export const isPresent = (lane, score) => lane.present_from !== null && score >= lane.present_from;

export function figure(score, decimals) {
  return score === null ? "hidden" : (score?.toFixed(decimals) ?? "");
}

// Gives the bar, and a function that shows a score in it. A bar grows from zero, which may be in its middle.
export function scoreBar(lane, colour = lane.colour) {
  const fill = element("div", { style: `background: ${colour}` });
  const bar = element("div", { className: "track" }, fill);
  const [low, high] = lane.range ?? [0, Number.POSITIVE_INFINITY];
  const place = (score) => Math.min(Math.max((score - low) / (high - low), 0), 1);

  function show(score) {
    bar.classList.toggle("hatched", score === null);
    fill.style.transform = `translateX(${100 * place(0)}%) scaleX(${place(score ?? 0) - place(0)})`;
  }

  return [bar, show];
}
