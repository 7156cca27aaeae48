// One person's timelines on canvases, a column of pixels at a time, so that an hour is as quick as a minute.

import { data } from "common/dom.js";
import { ABSENT, HIDDEN, INSTANT } from "report/scores.js";

export const GROUNDS = { "face not found": "#fbe3c4", "not analysed": "#c9ced6" };
const [PLAIN, EVENT] = ["#f5f6f8", "#1c2128"];
// A column is hatched from this share hidden. The parts' lanes ask for less, so that a brief cover still shows.
const HATCHED_FROM = { visibility: 0.1, other: 0.5 };
// A level is drawn to its own extremes, but to no less than this share of its range: noise should look small.
const LEAST_SHARE_OF_RANGE = 1 / 6;

function hatching(pen) {
  const tile = new OffscreenCanvas(6, 6);
  const brush = tile.getContext("2d");
  brush.fillStyle = "#d5d8dc";
  brush.fillRect(0, 0, 6, 6);
  brush.fillStyle = "#8d9299";
  for (let at = 0; at < 6; at++) brush.fillRect(at - 0.25, 5 - at, 1.5, 1);
  return pen.createPattern(tile, "repeat");
}

// The codes from one sample to another: their extremes and mean, and the share of those found that was hidden.
function summed(codes, first, last) {
  let [low, high, sum, seen, hidden] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, 0, 0, 0];
  for (let sample = Math.max(first, 0); sample <= Math.min(last, codes.length - 1); sample++) {
    const code = codes[sample];
    if (code === HIDDEN) hidden++;
    else if (code !== ABSENT) {
      low = Math.min(low, code);
      high = Math.max(high, code);
      sum += code;
      seen++;
    }
  }
  return { low, high, mean: sum / seen, hidden: hidden / (seen + hidden), found: (seen + hidden) / (last - first + 1) };
}

// The values at the bottom and the top of a lane.
export function limitsOf(scores, person, lane) {
  if (lane.kind !== "level") return lane.range;
  const { low, high } = summed(person.codes.get(lane.column), 0, person.samples);
  const [least, most] = (lane.range ?? [0, 0]).map((end) => end * LEAST_SHARE_OF_RANGE);
  const scale = scores.scaleOf(lane.column);
  const limits = [Math.min(low / scale, least), Math.max(high / scale, most)];
  return limits[0] < limits[1] ? limits : [limits[0], limits[0] + 1];
}

export class Painter {
  constructor({ scores, person, range }, cssWidth) {
    Object.assign(this, { scores, person, start: range[0], width: Math.round(cssWidth * devicePixelRatio) });
    this.step = (range[1] - range[0]) / this.width;
    this.columns = Array.from({ length: this.width }, (_, x) => {
      const slots = [x, x + 1].map((edge, at) => scores.slotAt(this.start + edge * this.step - 2 * at * INSTANT));
      const [first, last] = [slots[0], Math.max(...slots)].map((slot) => scores.sampleAt(person, slot));
      const isAnalysed = slots.some((slot) => scores.isAnalysed(slot));
      const isFound = summed(person.anyCodes, first, last).found >= 1 / 2;
      return { first, last, missing: !isAnalysed ? "not analysed" : isFound ? undefined : "face not found" };
    });
  }

  // Clears the canvas, and marks where the person is missing.
  penFor(canvas) {
    Object.assign(canvas, { width: this.width, height: Math.round(canvas.clientHeight * devicePixelRatio) });
    const pen = canvas.getContext("2d");
    this.columns.forEach(({ missing }, x) => {
      pen.fillStyle = GROUNDS[missing] ?? PLAIN;
      pen.fillRect(x, 0, 1, canvas.height);
    });
    return pen;
  }

  paintScores(canvas, lane, [bottom, top], events) {
    const pen = this.penFor(canvas);
    const hatch = hatching(pen);
    const scale = this.scores.scaleOf(lane.column);
    const heightOf = (code) => (canvas.height * (code / scale - bottom)) / (top - bottom);
    this.columns.forEach(({ first, last, missing }, x) => {
      if (missing) return;
      const sumOf = (column) => summed(this.person.codes.get(column), first, last);
      function fill(colour, from, to, alpha = 1) {
        Object.assign(pen, { fillStyle: colour, globalAlpha: alpha });
        pen.fillRect(x, canvas.height - heightOf(from), 1, heightOf(from) - heightOf(to));
      }

      const { low, high, mean, hidden } = sumOf(lane.column);
      if (hidden > (HATCHED_FROM[lane.kind] ?? HATCHED_FROM.other)) {
        fill(hatch, bottom * scale, top * scale);
        return;
      }
      fill(lane.colour, low, high, 0.3);
      fill(lane.colour, 0, mean);
      // What one side has more than the other takes that side's colour.
      const [right, left] = lane.sides.map((column) => sumOf(column).mean);
      if (Math.abs(right - left) > 0) fill(right > left ? data.sides.right : data.sides.left, right, left);
    });
    pen.globalAlpha = 1;
    this.#paintEvents(pen, events, 0.85, () => EVENT);
  }

  paintEvents(canvas, events, colourOf) {
    this.#paintEvents(this.penFor(canvas), events, 0.15, (event) => colourOf(event) ?? EVENT);
  }

  // From a share of the way down the lane to its bottom. The briefest event is still two pixels wide.
  #paintEvents(pen, events, from, colourOf) {
    for (const event of events) {
      const [left, right] = [event.onset, event.offset].map((time) => (time - this.start) / this.step);
      pen.fillStyle = colourOf(event);
      pen.fillRect(left, from * pen.canvas.height, Math.max(right - left, 2 * devicePixelRatio), pen.canvas.height);
    }
  }
}
