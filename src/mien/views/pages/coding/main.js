import { listenToKeys } from "coding/keys.js";
import { showFrameToCode, showPictures } from "coding/pictures.js";
import { saveTable } from "coding/table.js";
import { buildUnits, scrollToUnit, showUnits } from "coding/units.js";
import { ABSENT, isAllKept, lastCoder, setLastCoder, Work } from "coding/work.js";
import { byId, data, setText } from "common/dom.js";

const total = data.frames.length;
let work = null;
let frame = 0;
// One past the last unit once that is answered, so that a key too many changes nothing.
let unit = 0;

const within = (value, length) => Math.min(Math.max(value, 0), length - 1);

function refresh() {
  const left = work.unfinished().length;
  showUnits(work.answers(frame), unit);
  setText(byId("place"), `Frame ${frame + 1} of ${total}`);
  const progress = left ? `${total - left} finished` : "All finished";
  setText(byId("progress"), progress + (work.isSaved ? "" : "; not yet saved as a table"));
  byId("save").classList.toggle("due", !left && !work.isSaved);
  byId("save").disabled = data.frames.every((_, at) => work.answers(at).every((answer) => answer === null));
  byId("previous").disabled = frame === 0;
  byId("next").disabled = frame === total - 1;
  byId("unfinished").disabled = !left;
  byId("not-kept").hidden = isAllKept();
}

function goTo(wanted) {
  frame = within(wanted, total);
  work.place = frame;
  showPictures(data.frames[frame]);
  goToUnit(Math.max(work.answers(frame).indexOf(null), 0));
}

function goToUnfinished() {
  const unfinished = work.unfinished();
  goTo(unfinished.find((other) => other > frame) ?? unfinished[0] ?? frame);
}

function goToUnit(wanted) {
  unit = wanted;
  refresh();
  scrollToUnit(unit);
}

function answer(value, at = unit) {
  if (at === data.units.length) return;
  work.setAnswers(frame, work.answers(frame).with(at, value));
  showFrameToCode();
  goToUnit(value === null ? at : at + 1);
}

// As in typing: this unit's answer goes or, if it has none, the one before.
function clear() {
  answer(null, (work.answers(frame)[unit] ?? null) === null ? Math.max(unit - 1, 0) : unit);
}

function finishFrame() {
  const answers = work.answers(frame);
  if (answers.includes(null))
    work.setAnswers(
      frame,
      answers.map((given) => given ?? ABSENT),
    );
  goToUnfinished();
}

function setCoder(name) {
  setLastCoder(name);
  byId("welcome").hidden = Boolean(name);
  byId("work").hidden = !name;
  if (name) {
    work = new Work(name);
    byId("coder").textContent = `Coder: ${name}`;
    byId("name").blur();
    goTo(work.place);
  } else {
    byId("name").value = "";
    byId("name").focus();
  }
}

const stepFrame = (step) => goTo(frame + step);
const stepUnit = (step) => goToUnit(within(unit + step, data.units.length));

byId("task").textContent = `Frames to code: ${total}. Action units: ${data.units.map(({ name }) => name).join(", ")}.`;
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  setCoder(byId("name").value.trim());
};
byId("coder").onclick = () => setCoder("");
byId("previous").onclick = () => stepFrame(-1);
byId("next").onclick = () => stepFrame(1);
byId("finish").onclick = finishFrame;
byId("unfinished").onclick = goToUnfinished;
byId("save").onclick = () => {
  saveTable(work);
  refresh();
};
addEventListener("storage", () => work && refresh());
addEventListener("beforeunload", (event) => {
  if (work && !isAllKept() && !work.isSaved) event.preventDefault();
});
buildUnits(answer);
listenToKeys({ answer, clear, finishFrame, stepFrame, stepUnit });
setCoder(lastCoder());
