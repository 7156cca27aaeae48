// Each coder's answers, kept in the browser's local storage so that they outlast a reload or a restart.

import { data } from "common/dom.js";

export const ABSENT = 0;
export const CANNOT_TELL = "?";

const keyPrefix = `mien code ${data.id}`;
// The values that the browser refused to store. They last until the page is closed.
const unstored = new Map();

function load(key) {
  if (unstored.has(key)) return unstored.get(key);
  try {
    return JSON.parse(localStorage.getItem(`${keyPrefix} ${key}`));
  } catch {
    return null;
  }
}

function store(key, value) {
  try {
    localStorage.setItem(`${keyPrefix} ${key}`, JSON.stringify(value));
    unstored.delete(key);
  } catch {
    unstored.set(key, value);
  }
}

export const isEverythingStored = () => unstored.size === 0;

// One coder's answers. For each frame and action unit there is an intensity from 0 to 5, CANNOT_TELL, or null for none.
// Each frame is stored on its own and read again at each use, so that a second tab does not undo the first one's work.
export class CoderAnswers {
  constructor(coder) {
    this.coder = coder;
  }

  #key(name) {
    return JSON.stringify([this.coder.toLowerCase(), name]);
  }

  get currentFrame() {
    return load(this.#key("place")) ?? 0;
  }

  set currentFrame(frame) {
    store(this.#key("place"), frame);
  }

  // Whether the table has been saved since the last answer.
  get isSaved() {
    return load(this.#key("saved")) ?? true;
  }

  set isSaved(value) {
    store(this.#key("saved"), value);
  }

  answers(frame) {
    return load(this.#key(frame)) ?? data.units.map(() => null);
  }

  setAnswers(frame, answers) {
    store(this.#key(frame), answers);
    this.isSaved = false;
  }

  unfinishedFrames() {
    return [...data.frames.keys()].filter((frame) => this.answers(frame).includes(null));
  }
}
