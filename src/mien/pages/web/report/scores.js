// A recording's scores, as pages/packing.py packs them. A slot is an analysed frame, or a gap between two.

import { byId } from "common/dom.js";
import { HIDDEN, NOT_SCORED, TOO_SMALL } from "common/scores.js";

// A code is a score times a power of ten, or one of these, which say why there is no score.
export const NOT_SCORED_CODE = -32765;
export const TOO_SMALL_CODE = -32766;
export const HIDDEN_CODE = -32767;
export const ABSENT_CODE = -32768;
// A margin in seconds for comparing times. It is less than any frame lasts, and more than a time is rounded by.
export const INSTANT = 0.0002;

// Returns the bytes that pages/report.py put in the element with this id.
export function blobOf(id) {
  const { textContent: base64, dataset } = byId(id);
  const bytes = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
  return new Blob([bytes], { type: dataset.type });
}

export async function unpackScores(recording) {
  const stream = blobOf(`scores-${recording.number}`).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Scores(await new Response(stream).arrayBuffer());
}

function runningTotals(steps) {
  for (let at = 1; at < steps.length; at++) steps[at] += steps[at - 1];
  return steps;
}

class Scores {
  constructor(buffer) {
    let offset = 0;
    function take(Type, length) {
      const start = offset;
      offset += length * Type.BYTES_PER_ELEMENT;
      return new Type(buffer.slice(start, offset));
    }

    const header = JSON.parse(new TextDecoder().decode(take(Uint8Array, take(Uint32Array, 1)[0])));
    this.group = header.group;
    this.decimals = new Map(header.decimals);
    this.people = header.people;
    this.edges = runningTotals(take(Float64Array, header.slots + 1)).map((microseconds) => microseconds / 1e6);
    this.frames = runningTotals(take(Int32Array, header.slots));
    this.whole = [this.edges[0], this.edges.at(-1)];
    for (const person of this.people) {
      person.samples = Math.ceil(person.slots / this.group);
      person.codes = new Map(header.decimals.map(([column]) => [column, take(Int16Array, person.samples)]));
      // Any column tells where the person was not found.
      [person.anyCodes] = person.codes.values();
    }
  }

  // Returns the slot at a time: -1 before the first slot, and the number of slots after the last.
  slotAt(time) {
    let [low, high] = [-1, this.edges.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.edges[middle] <= time + INSTANT) low = middle;
      else high = middle - 1;
    }
    return this.edges.length === 2 && this.edges[0] === this.edges[1] ? 0 : low;
  }

  isAnalysed(slot) {
    return this.frames[slot] >= 0;
  }

  // Returns the start of the analysed frame after this time, or before it for a `direction` of -1, if there is one.
  neighbour(time, direction) {
    let slot = this.slotAt(time) + direction;
    while (this.frames[slot] < 0) slot += direction;
    return this.isAnalysed(slot) ? this.edges[slot] : undefined;
  }

  // Returns how long the file's frame lasts, also where the frames after it were not analysed.
  frameSeconds(slot) {
    const frames = this.frames[slot + 1] - this.frames[slot];
    return frames > 0 ? (this.edges[slot + 1] - this.edges[slot]) / frames : 0;
  }

  // Returns the index of a slot among a person's codes. Several slots share one if the scores were averaged.
  sampleAt(person, slot) {
    return slot >= person.first + person.slots ? person.samples : Math.floor((slot - person.first) / this.group);
  }

  isFound(person, slot) {
    return this.isAnalysed(slot) && (person.anyCodes[this.sampleAt(person, slot)] ?? ABSENT_CODE) !== ABSENT_CODE;
  }

  // How many decimals to show.
  decimalsOf(column) {
    return Math.max(this.decimals.get(column), 0);
  }

  // What a column's codes are divided by.
  scaleOf(column) {
    return 10 ** this.decimals.get(column);
  }

  // Returns a score, as common/scores.js describes it. It is undefined too if the table lacks the column.
  valueAt(person, column, slot) {
    const code = this.isFound(person, slot) ? person.codes.get(column)?.[this.sampleAt(person, slot)] : undefined;
    if (code === HIDDEN_CODE) return HIDDEN;
    if (code === NOT_SCORED_CODE) return NOT_SCORED;
    if (code === TOO_SMALL_CODE) return TOO_SMALL;
    return code === undefined ? undefined : code / this.scaleOf(column);
  }
}
