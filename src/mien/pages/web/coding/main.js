// The coding page: who is coding, which frame and action unit are current, and what the buttons and keys do.

import { ABSENT, CoderAnswers, isEverythingStored } from "coding/answers.js";
import { listenToKeys } from "coding/keys.js";
import { showFrameToCode, showPictures } from "coding/pictures.js";
import { saveTable } from "coding/table.js";
import { buildUnits, scrollToUnit, showUnits } from "coding/units.js";
import { byId, data, setText } from "common/dom.js";

// A frame that gets no answer must be on the screen this long before Enter can code it as absent.
// This is well over the time between the two halves of a double press or a double click.
const MIN_VIEWING_MILLISECONDS = 1000;

const frameCount = data.frames.length;
let work = null; // the `CoderAnswers` of whoever is coding
let frame = 0;
// After the last unit is answered this points past the end, so that one key too many changes nothing.
let unit = 0;
let seenFrom = 0; // the moment from which the coder is taken to have looked at the frame

const clampIndex = (index, length) => Math.min(Math.max(index, 0), length - 1);

// Brings the answers, the progress and the buttons up to date.
function refresh() {
  const remaining = work.unfinishedFrames().length;
  showUnits(work.answers(frame), unit);
  setText(byId("place"), `Frame ${frame + 1} of ${frameCount}`);
  const progress = remaining ? `${frameCount - remaining} finished` : "All finished";
  setText(byId("progress"), progress + (work.isSaved ? "" : "; not yet saved as a table"));
  byId("save").classList.toggle("due", !remaining && !work.isSaved);
  byId("save").disabled = data.frames.every((_, index) => work.answers(index).every((answer) => answer === null));
  byId("previous").disabled = frame === 0;
  byId("next").disabled = frame === frameCount - 1;
  byId("unfinished").disabled = !remaining;
  byId("not-kept").hidden = isEverythingStored();
}

function requireViewing(milliseconds) {
  seenFrom = performance.now() + milliseconds;
  byId("too-soon").hidden = true;
}

function goToFrame(wanted) {
  frame = clampIndex(wanted, frameCount);
  work.currentFrame = frame;
  showPictures(data.frames[frame]);
  requireViewing(MIN_VIEWING_MILLISECONDS);
  goToUnit(Math.max(work.answers(frame).indexOf(null), 0));
}

function goToUnfinishedFrame() {
  const unfinished = work.unfinishedFrames();
  goToFrame(unfinished.find((other) => other > frame) ?? unfinished[0] ?? frame);
}

function goToUnit(wanted) {
  unit = wanted;
  refresh();
  scrollToUnit(unit);
}

// Gives one unit of this frame an answer, or takes it away if `value` is null.
function answer(value, index = unit) {
  if (index === data.units.length) return;
  work.setAnswers(frame, work.answers(frame).with(index, value));
  showFrameToCode();
  requireViewing(0);
  goToUnit(value === null ? index : index + 1);
}

// Works like Backspace in a text: it clears this unit's answer or, if there is none, the one before.
function clearAnswer() {
  answer(null, (work.answers(frame)[unit] ?? null) === null ? Math.max(unit - 1, 0) : unit);
}

// Codes the units that have no answer as absent, and goes on to the next unfinished frame.
function finishFrame() {
  const answers = work.answers(frame);
  if (answers.includes(null)) {
    if (performance.now() < seenFrom) {
      // The wait starts again, so that drumming on the key codes nothing however long it goes on.
      requireViewing(MIN_VIEWING_MILLISECONDS);
      byId("too-soon").hidden = false;
      return;
    }
    const completed = answers.map((given) => given ?? ABSENT);
    work.setAnswers(frame, completed);
  }
  goToUnfinishedFrame();
}

function save() {
  saveTable(work);
  // If the button kept the focus, the next Enter would save again instead of finishing the frame.
  byId("save").blur();
  requireViewing(MIN_VIEWING_MILLISECONDS);
  refresh();
}

// Starts coding under this name or, if it is empty, asks who is coding.
function setCoder(name) {
  // The tab's own history holds the name, because the browser's storage is shared with other coders' tabs.
  history.replaceState({ coder: name }, "");
  byId("welcome").hidden = Boolean(name);
  byId("work").hidden = !name;
  if (name) {
    work = new CoderAnswers(name);
    byId("coder").textContent = `Coder: ${name}`;
    byId("name").blur();
    goToFrame(work.currentFrame);
  } else {
    byId("name").value = "";
    byId("name").focus();
  }
}

// Only a reload keeps the coder. A tab that was duplicated, or gone back to, may have somebody else in front of it.
function coderBeforeReload() {
  const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
  return (isReload && history.state?.coder) || "";
}

const stepFrame = (step) => goToFrame(frame + step);
const stepUnit = (step) => goToUnit(clampIndex(unit + step, data.units.length));

const unitNames = data.units.map(({ name }) => name).join(", ");
byId("task").textContent = `Frames to code: ${frameCount}. Action units: ${unitNames}.`;
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  setCoder(byId("name").value.trim());
};
byId("coder").onclick = () => setCoder("");
byId("previous").onclick = () => stepFrame(-1);
byId("next").onclick = () => stepFrame(1);
byId("finish").onclick = finishFrame;
byId("unfinished").onclick = goToUnfinishedFrame;
byId("save").onclick = save;
addEventListener("storage", () => work && refresh());
addEventListener("beforeunload", (event) => {
  if (work && !isEverythingStored() && !work.isSaved) event.preventDefault();
});
buildUnits(answer);
listenToKeys({ answer, clearAnswer, finishFrame, stepFrame, stepUnit });
setCoder(coderBeforeReload());
