// What is being looked at. Each part of the page changes it, and redraws itself when what it shows has changed.

export const view = {
  recording: undefined, // its row of the study
  scores: undefined, // a `Scores`
  person: undefined,
  time: 0, // seconds
  range: [0, 1], // the stretch that the timelines show
};
const listeners = [];

export function whenChanged(names, listener) {
  listeners.push([names, listener]);
}

export function change(changes) {
  const changed = Object.keys(changes).filter((name) => changes[name] !== view[name]);
  Object.assign(view, changes);
  for (const [names, listener] of listeners) {
    if (names.some((name) => changed.includes(name))) listener();
  }
}
