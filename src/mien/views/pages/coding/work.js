import { data } from "common/dom.js";

export const ABSENT = 0;
export const CANNOT_TELL = "?";

const prefix = `mien code ${data.id}`;
// What the browser refused to keep. It lasts until the page is closed.
const notKept = new Map();

function recall(key) {
  if (notKept.has(key)) return notKept.get(key);
  try {
    return JSON.parse(localStorage.getItem(`${prefix} ${key}`));
  } catch {
    return null;
  }
}

function keep(key, value) {
  try {
    localStorage.setItem(`${prefix} ${key}`, JSON.stringify(value));
    notKept.delete(key);
  } catch {
    notKept.set(key, value);
  }
}

export const isAllKept = () => notKept.size === 0;
export const lastCoder = () => recall("coder");
export const setLastCoder = (name) => keep("coder", name);

// One coder's answers: for each frame and unit a grade from 0 to 5, CANNOT_TELL, or null.
// Each frame is stored on its own and read afresh, so that a second tab does not undo the first one's work.
export class Work {
  constructor(coder) {
    this.coder = coder;
  }

  #key(name) {
    return JSON.stringify([this.coder.toLowerCase(), name]);
  }

  get place() {
    return recall(this.#key("place")) ?? 0;
  }

  set place(frame) {
    keep(this.#key("place"), frame);
  }

  get isSaved() {
    return recall(this.#key("saved")) ?? true;
  }

  set isSaved(value) {
    keep(this.#key("saved"), value);
  }

  answers(frame) {
    return recall(this.#key(frame)) ?? data.units.map(() => null);
  }

  setAnswers(frame, answers) {
    keep(this.#key(frame), answers);
    this.isSaved = false;
  }

  unfinished() {
    return [...data.frames.keys()].filter((frame) => this.answers(frame).includes(null));
  }
}
