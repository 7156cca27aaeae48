// One score as text and as a bar. A `lane` is described in results/lanes.py.
// A score is a number, or one of the three reasons below for having none. It is undefined where there is no face.

import { element } from "common/dom.js";

export const HIDDEN = "hidden";
export const TOO_SMALL = "too small";
export const NOT_SCORED = "not scored"; // though it was in view and large enough

export const isUnscored = (score) => [HIDDEN, TOO_SMALL, NOT_SCORED].includes(score);
export const isPresent = (lane, score) => lane.present_from !== null && score >= lane.present_from;

// Returns a score as text. Rounding first drops the sign of one that would read "-0".
export function formatScore(score, decimals) {
  return Number.isFinite(score) ? Number(score.toFixed(decimals)).toFixed(decimals) : (score ?? "");
}

// The same, but an angle gets its unit and its direction in words, as in "20° left".
export function describeScore(lane, score, decimals) {
  if (!lane.directions.length || !Number.isFinite(score)) return formatScore(score, decimals);
  const size = formatScore(Math.abs(score), decimals);
  return Number(size) ? `${size}° ${lane.directions[score < 0 ? 0 : 1]}` : `${size}°`;
}

// Returns the bar, and a function that shows a score in it. A bar grows from zero, which may be in its middle.
export function scoreBar(lane, colour = lane.colour) {
  const fill = element("div", { style: `background: ${colour}` });
  const bar = element("div", { className: "track" }, fill);
  const [low, high] = lane.range ?? [0, Number.POSITIVE_INFINITY];
  const shareOf = (score) => Math.min(Math.max((score - low) / (high - low), 0), 1);

  function show(score) {
    bar.classList.toggle("hatched", score === HIDDEN);
    fill.style.transform = `translateX(${100 * shareOf(0)}%) scaleX(${shareOf(Number.isFinite(score) ? score : 0) - shareOf(0)})`;
  }

  return [bar, show];
}
