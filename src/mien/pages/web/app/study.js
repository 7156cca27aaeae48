// The study that this tab shows. The tab keeps nothing of its own: it asks mien how things stand, again and again.

import { get } from "app/server.js";
import { byId, data, setText } from "common/dom.js";

const BUSY_MILLISECONDS = 400;
const IDLE_MILLISECONDS = 1500;

// The address is "#study/screen/detail", or "#open" for the choice of a folder.
export function place() {
  const [id, screen, detail] = (location.hash.slice(1) || data.study || "open").split("/");
  return /^[0-9a-f]+$/.test(id) ? { id, screen, detail } : { screen: "open" };
}

export const studyId = place().id;
export const inStudy = (address) => `studies/${studyId}/${address}`;
export const linkTo = (...steps) => `#${[studyId, ...steps].join("/")}`;
export const fileAddress = (name) => inStudy(`files/${name.split("/").map(encodeURIComponent).join("/")}`);

// What `OpenStudy.state` last returned.
export let state = null;
const listeners = [];
let requests = 0;
let isWatching = true;

export const isRunning = (step) => state.steps[step]?.ending === null;

// Calls `listener` whenever there may be something new to show.
export function onChange(listener) {
  listeners.push(listener);
}

export function redraw() {
  if (state) for (const listener of listeners) listener();
}

export async function refresh() {
  const request = ++requests;
  try {
    const answer = await get(inStudy("state"));
    if (request !== requests) return; // a later answer is on its way
    state = answer;
    setText(byId("trouble"), "");
    redraw();
  } catch (error) {
    if (isWatching) setText(byId("trouble"), error.message);
  }
}

export async function watch() {
  document.addEventListener("visibilitychange", () => isWatching && !document.hidden && refresh());
  while (isWatching) {
    const began = performance.now();
    await refresh();
    const pause = state && Object.keys(state.steps).some(isRunning) ? BUSY_MILLISECONDS : IDLE_MILLISECONDS;
    // A folder on a slow network drive is asked about less often.
    await new Promise((resume) => setTimeout(resume, Math.max(pause, 10 * (performance.now() - began))));
  }
}

export function stopWatching() {
  isWatching = false;
}
