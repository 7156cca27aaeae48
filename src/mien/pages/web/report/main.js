// The report's starting point: opening a recording, and choosing among its people.

import "report/keys.js";
import "report/lanes.js";
import { byId, data, element, personLabel } from "common/dom.js";
import { percent } from "common/wording.js";
import { followAddress, keepInAddress } from "report/address.js";
import { filterEvents } from "report/events.js";
import { stopAt } from "report/player.js";
import { showStretch } from "report/ruler.js";
import { unpackScores } from "report/scores.js";
import { buildStudy, restoreStudy, revealReview } from "report/study.js";
import { change, view, whenChanged } from "report/view.js";

// Where the reviewer was in each recording that has been opened.
const places = new Map();
let requested; // the recording last asked for, which may still be unpacking

function personButton(person, recording) {
  const picture = person.picture ? [element("img", { src: person.picture, alt: "" })] : [];
  const who = person.who ? [element("span", { className: "who" }, person.who)] : [];
  const found = recording.duration === null ? "" : `in ${percent(person.found)} of frames`;
  const words = [...who, found && who.length ? `· ${found}` : found];
  return element("button", { onclick: () => change({ person }) }, ...picture, personLabel(person), ...words);
}

// Fills in what the page says about a recording as a whole.
function describe(recording, { people, group }) {
  const review = byId("review");
  review.hidden = false;
  review.classList.toggle("still", recording.duration === null);
  review.classList.toggle("nobody", !people.length);
  review.classList.toggle("unreadable", recording.people === null);
  byId("name").textContent = byId("name").title = recording.name;
  byId("problem").textContent = recording.problem ?? (people.length ? "" : "No face was found.");
  byId("people").replaceChildren(...people.map((person) => personButton(person, recording)));
  byId("baseline").textContent = [recording.baseline, recording.warning].filter(Boolean).join(" ");
  byId("averaged").textContent = group > 1 ? `Each score is the mean of ${group} frames.` : "";
}

// Opens a recording where the reviewer left it or, the first time, on the person and the moment of its worst problem.
async function showRecording(recording) {
  requested = recording;
  const scores = await unpackScores(recording);
  if (requested !== recording) return;
  const { face, time, from, to } = places.get(recording) ?? {
    face: recording.opening_face,
    time: recording.opening_time,
  };
  const person = scores.people.find(({ id }) => id === Number(face)) ?? scores.people[0];
  describe(recording, scores);
  change({ recording, scores, person, range: scores.whole, time: Number(time) || scores.whole[0] });
  stopAt(view.time);
  if (to - from > 0) showStretch(Number(from), to - from);
  document.body.dataset.shown = recording.number;
}

whenChanged(["scores", "person"], () => {
  view.scores.people.forEach((person, at) => {
    byId("people").children[at].setAttribute("aria-pressed", person === view.person);
  });
});
whenChanged(["scores", "person", "time", "range"], () => {
  const { recording, scores, person, time, range } = view;
  const [from, to] = range === scores.whole ? [] : range.map((end) => end.toFixed(3));
  places.set(recording, { face: person?.id, time: time.toFixed(4), from, to });
  keepInAddress({ recording: recording.name, number: recording.number, ...places.get(recording) });
});

byId("methods").textContent = data.methods;
buildStudy(showRecording);
followAddress(async (address) => {
  filterEvents(address);
  const recording = restoreStudy(address);
  const isNamed = recording.name === address.recording;
  if (isNamed) places.set(recording, address);
  await showRecording(recording);
  if (isNamed) revealReview();
});
