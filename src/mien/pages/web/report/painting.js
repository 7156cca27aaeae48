// One person's timelines on canvases, a column of pixels at a time, so that an hour is as quick as a minute.

import { data } from "common/dom.js";
import { ABSENT_CODE, HIDDEN_CODE, INSTANT, NOT_SCORED_CODE, TOO_SMALL_CODE } from "report/scores.js";

// The backgrounds of the stretches that have no scores, by the reason.
export const BACKGROUNDS = { "in view, not scored": "#ecd0e8", "face not found": "#fbe3c4", "not analysed": "#c9ced6" };
const [PLAIN, EVENT] = ["#f5f6f8", "#1c2128"];
// A column is hatched from this share hidden. The parts' lanes ask for less, so that a brief cover still shows.
const HATCHED_FROM = { visibility: 0.1, other: 0.5 };
// A level is drawn to its own extremes, but to no less than this share of its range: noise should look small.
// For that reason too, a user's own measure reaches at least the value from which it is present.
const LEAST_SHARE_OF_RANGE = 1 / 6;

function hatching(context) {
  const tile = new OffscreenCanvas(6, 6);
  const tileContext = tile.getContext("2d");
  tileContext.fillStyle = "#d5d8dc";
  tileContext.fillRect(0, 0, 6, 6);
  tileContext.fillStyle = "#8d9299";
  for (let at = 0; at < 6; at++) tileContext.fillRect(at - 0.25, 5 - at, 1.5, 1);
  return context.createPattern(tile, "repeat");
}

// Summarises the codes from one sample to another: their extremes and mean, the share in which the person was found,
// and the shares of those in which the score was hidden, and in which it was empty for another reason.
function summarise(codes, first, last) {
  let [low, high, sum, seen, hidden, unscored] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, 0, 0, 0, 0];
  for (let sample = Math.max(first, 0); sample <= Math.min(last, codes.length - 1); sample++) {
    const code = codes[sample];
    if (code === HIDDEN_CODE) hidden++;
    else if (code === TOO_SMALL_CODE || code === NOT_SCORED_CODE) unscored++;
    else if (code !== ABSENT_CODE) {
      low = Math.min(low, code);
      high = Math.max(high, code);
      sum += code;
      seen++;
    }
  }
  const found = seen + hidden + unscored;
  return {
    low,
    high,
    mean: sum / seen,
    found: found / (last - first + 1),
    hidden: hidden / found,
    unscored: unscored / found,
  };
}

// Returns the values at the bottom and the top of a lane.
export function limitsOf(scores, person, lane) {
  if (lane.kind !== "level") return lane.range;
  const { low, high } = summarise(person.codes.get(lane.column), 0, person.samples);
  const [least, most] = (lane.range ?? [0, 0]).map((end) => end * LEAST_SHARE_OF_RANGE);
  const scale = scores.scaleOf(lane.column);
  const limits = [Math.min(low / scale, least), Math.max(high / scale, most, lane.present_from ?? most)];
  return limits[0] < limits[1] ? limits : [limits[0], limits[0] + 1];
}

// Paints the lanes of one person over one stretch. It works out once which samples each column of pixels covers.
export class Painter {
  constructor({ scores, person, range }, cssWidth) {
    Object.assign(this, { scores, person, start: range[0], width: Math.round(cssWidth * devicePixelRatio) });
    this.step = (range[1] - range[0]) / this.width;
    this.columns = Array.from({ length: this.width }, (_, x) => {
      const slots = [x, x + 1].map((edge, at) => scores.slotAt(this.start + edge * this.step - 2 * at * INSTANT));
      const [first, last] = [slots[0], Math.max(...slots)].map((slot) => scores.sampleAt(person, slot));
      const isAnalysed = slots.some((slot) => scores.isAnalysed(slot));
      const isFound = summarise(person.anyCodes, first, last).found >= 1 / 2;
      return { first, last, missing: !isAnalysed ? "not analysed" : isFound ? undefined : "face not found" };
    });
  }

  // Clears the canvas, marks where the person is missing, and returns its drawing context.
  clear(canvas) {
    Object.assign(canvas, { width: this.width, height: Math.round(canvas.clientHeight * devicePixelRatio) });
    const context = canvas.getContext("2d");
    this.columns.forEach(({ missing }, x) => {
      context.fillStyle = BACKGROUNDS[missing] ?? PLAIN;
      context.fillRect(x, 0, 1, canvas.height);
    });
    return context;
  }

  // Paints a score between the `bottom` and `top` of its lane, and underlines its `events`.
  paintScores(canvas, lane, [bottom, top], events) {
    const context = this.clear(canvas);
    const hatch = hatching(context);
    const scale = this.scores.scaleOf(lane.column);
    const heightOf = (code) => (canvas.height * (code / scale - bottom)) / (top - bottom);
    this.columns.forEach(({ first, last, missing }, x) => {
      if (missing) return;
      const summaryOf = (column) => summarise(this.person.codes.get(column), first, last);
      function fill(colour, from, to, alpha = 1) {
        Object.assign(context, { fillStyle: colour, globalAlpha: alpha });
        context.fillRect(x, canvas.height - heightOf(from), 1, heightOf(from) - heightOf(to));
      }

      const { low, high, mean, hidden, unscored } = summaryOf(lane.column);
      if (unscored >= 1 / 2) {
        fill(BACKGROUNDS["in view, not scored"], bottom * scale, top * scale);
        return;
      }
      if (hidden > (HATCHED_FROM[lane.kind] ?? HATCHED_FROM.other)) {
        fill(hatch, bottom * scale, top * scale);
        return;
      }
      fill(lane.colour, low, high, 0.3);
      fill(lane.colour, 0, mean);
      // What one side has more than the other takes that side's colour.
      const [right, left] = lane.sides.map((column) => summaryOf(column).mean);
      if (Math.abs(right - left) > 0) fill(right > left ? data.sides.right : data.sides.left, right, left);
    });
    context.globalAlpha = 1;
    this.#paintEvents(context, events, 0.85, ({ side }) => data.sides[side] ?? EVENT);
  }

  paintEvents(canvas, events, colourOf) {
    this.#paintEvents(this.clear(canvas), events, 0.15, (event) => colourOf(event) ?? EVENT);
  }

  // Paints each event from a share of the way down the lane to its bottom. The briefest event is still two pixels wide.
  #paintEvents(context, events, from, colourOf) {
    for (const event of events) {
      const [left, right] = [event.onset, event.offset].map((time) => (time - this.start) / this.step);
      context.fillStyle = colourOf(event);
      context.fillRect(
        left,
        from * context.canvas.height,
        Math.max(right - left, 2 * devicePixelRatio),
        context.canvas.height,
      );
    }
  }
}
