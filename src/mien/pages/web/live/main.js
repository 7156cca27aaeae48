// Fetches and draws the frames. Each is asked for once the last is drawn, so a slow browser skips frames and never lags.

import { byId, data } from "common/dom.js";
import { showPeople } from "live/people.js";
import { noteFrame, showStatus, showUnreachable } from "live/status.js";

// mien answers twice a second even when it has no new frame.
const PATIENCE_MILLISECONDS = 3000;
const RETRY_MILLISECONDS = 500;
const canvas = byId("picture");
// mien waits to stop until every tab has been told, and this is how it tells them apart.
const headers = { "Mien-Tab": String(Math.random()) };
let count = 0; // the number of the frame on the screen

async function showFrame(response, status) {
  const answeredAt = performance.now();
  const frame = JSON.parse(response.headers.get("Mien-Frame"));
  const bitmap = await createImageBitmap(await response.blob());
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
    [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
  }
  canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
  showPeople(frame.faces, frame.time);
  // The delay is mien's part plus the page's. Each is timed by its own clock, so the two clocks need not agree.
  const delay = status.now - frame.happened + (performance.now() - answeredAt) / 1000;
  noteFrame(frame.time, delay);
  dispatchEvent(new CustomEvent("frame", { detail: { time: frame.time, delay } }));
  count = frame.count;
}

// Fetches and shows the next frame and the status. Returns whether more is to come.
async function fetchNext() {
  const response = await fetch(`frame?after=${count}`, { headers, signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
  if (!response.ok) throw new Error(response.statusText);
  const status = JSON.parse(response.headers.get("Mien-Status"));
  if (response.status === 200) await showFrame(response, status);
  showStatus(status);
  return !status.is_over;
}

async function retryLater(error) {
  console.info(error);
  showUnreachable();
  await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
  return true;
}

byId("source").textContent = data.source;
while (await fetchNext().catch(retryLater));
