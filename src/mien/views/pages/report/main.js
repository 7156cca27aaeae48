// Opening a recording, and choosing among its people.

import "report/keys.js";
import "report/lanes.js";
import { byId, data, element, swatch } from "common/dom.js";
import { percent } from "common/wording.js";
import { remember, remembered } from "report/memory.js";
import { seek } from "report/player.js";
import { showStretch } from "report/ruler.js";
import { unpackScores } from "report/scores.js";
import { showStudy } from "report/study.js";
import { change, view, whenChanged } from "report/view.js";

// Where the reviewer was in each recording that has been opened.
const places = new Map();
let asked; // the recording last asked for, which may still be unpacking

function personButton(person, recording) {
  const picture = person.picture ? [element("img", { src: person.picture, alt: "" })] : [];
  const found = recording.duration === null ? "" : `in ${percent(person.found)} of frames`;
  const name = element("b", {}, swatch(person.colour), `#${person.id}`);
  return element("button", { onclick: () => change({ person }) }, ...picture, name, found);
}

function describe(recording, { people, group }) {
  const review = byId("review");
  review.hidden = false;
  review.classList.toggle("still", recording.duration === null);
  review.classList.toggle("nobody", !people.length);
  review.classList.toggle("unreadable", recording.people === null);
  byId("name").textContent = byId("name").title = recording.name;
  byId("problem").textContent = recording.problem ?? (people.length ? "" : "No face was found.");
  byId("people").replaceChildren(...people.map((person) => personButton(person, recording)));
  byId("averaged").textContent = group > 1 ? `Each score is the mean of ${group} frames.` : "";
}

// A flagged recording opens on the person and the moment of its trouble.
async function showRecording(recording) {
  asked = recording;
  const scores = await unpackScores(recording);
  if (asked !== recording) return;
  const { face, time, from, to } = places.get(recording) ?? {
    face: recording.opening_face,
    time: recording.opening_time,
  };
  const person = scores.people.find(({ id }) => id === Number(face)) ?? scores.people[0];
  describe(recording, scores);
  change({ recording, scores, person, range: scores.whole, time: Number(time) || scores.whole[0] });
  seek(view.time);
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
  remember({ recording: recording.name, number: recording.number, ...places.get(recording) });
});

byId("made").textContent = data.made;
const first = showStudy(showRecording);
if (first.name === remembered.recording) places.set(first, remembered);
showRecording(first);
