// The report's state: what is being looked at. Each part of the page changes it, and redraws itself when it changes.

export const view = {
  recording: undefined, // one of `data.recordings`
  scores: undefined, // its `Scores`
  person: undefined, // one of `scores.people`
  time: 0, // seconds
  range: [0, 1], // the start and end of the stretch that the timelines show
  draggedRange: undefined, // the `range` that the reviewer last chose by dragging
};
const listeners = [];

// Calls `listener` after each change to any of the named fields of `view`.
export function whenChanged(names, listener) {
  listeners.push([names, listener]);
}

// Sets some fields of `view`, and tells their listeners.
export function change(changes) {
  const changed = Object.keys(changes).filter((name) => changes[name] !== view[name]);
  Object.assign(view, changes);
  for (const [names, listener] of listeners) {
    if (names.some((name) => changed.includes(name))) listener();
  }
}

// Whether the timelines show this moment. A frame that starts just before their stretch and lasts into it counts.
export function isInRange(time) {
  const { scores, range } = view;
  const slot = scores.slotAt(time);
  return time <= range[1] && (time >= range[0] || (scores.isAnalysed(slot) && slot === scores.slotAt(range[0])));
}
