// The second step: `mien analyze`.

import { paragraphToCite } from "app/outcome.js";
import { Runner } from "app/runner.js";
import { isRunning, redraw, state } from "app/study.js";
import { sentence, whenDifferent } from "app/widgets.js";
import { byId, element, setText } from "common/dom.js";
import { counted, percent } from "common/wording.js";

const form = byId("analysis-form");
const FLAGS = ["mirrored", "largest", "landmarks"];
const NOTES_SHOWN = 5;
const runner = new Runner(byId("analyse").querySelector(".runner"), "analysis", choices);
let shownSettings;

function settings() {
  const flags = FLAGS.map((name) => [name, form.elements[name].checked]);
  return { model: form.elements.large.checked ? "large" : "default", ...Object.fromEntries(flags) };
}

function choices() {
  return { ...settings(), force: form.elements.force.checked };
}

const countOf = (...statuses) => state.recordings.filter(({ status }) => statuses.includes(status)).length;

const showNotes = whenDifferent(byId("analysis-notes"), ({ notes, methods }) => {
  const items = notes.map((text) => element("li", {}, sentence(text)));
  const rest = items.splice(NOTES_SHOWN);
  const more = element("details", {}, element("summary", {}, `${rest.length} more`), element("ul", {}, ...rest));
  const list = [
    element("h2", {}, "Notes on single recordings"),
    element("ul", {}, ...items),
    ...(rest.length ? [more] : []),
  ];
  return [
    ...(notes.length ? list : []),
    ...(methods ? [paragraphToCite("For your methods section", methods, "methods.txt")] : []),
  ];
});

// The options follow those of the last run, which another tab may have started.
function showSettings() {
  if (JSON.stringify(state.settings) === shownSettings) return;
  shownSettings = JSON.stringify(state.settings);
  for (const name of FLAGS) form.elements[name].checked = state.settings[name];
  form.elements.large.checked = state.settings.model === "large";
  byId("analysis-options").open = form.querySelector("details :checked") !== null;
}

function update() {
  showSettings();
  const [total, done, unreadable] = [state.recordings.length, countOf("done"), countOf("unreadable")];
  const left = total - done - unreadable;
  const differs = Object.entries(settings()).some(([name, value]) => value !== state.settings[name]);
  const isStarted = done > 0 || runner.note?.ending === "stopped";
  const words = `${done} of ${counted(total, "recording")} analysed${unreadable ? `, and ${unreadable} cannot be read` : ""}`;
  const notes = state.recordings.flatMap((one) =>
    one.status === "changed" ? `${one.name}: has changed since it was analysed` : (one.notes ?? []),
  );
  runner.update({
    label: differs || !isStarted ? `Analyse ${counted(total, "recording")}` : left ? "Carry on" : "Check for changes",
    words: isStarted || runner.isBusy || unreadable ? words : "",
    isMain: differs || left > 0,
    isShown: (message) => !notes.includes(message),
  });
  for (const input of form.elements) input.disabled = runner.isBusy;
  setText(byId("will-redo"), differs && done ? "With these options, every recording is analysed again." : "");
  byId("force").hidden = !runner.note?.messages.some((message) => message.includes("--force"));
  if (byId("force").hidden && !runner.isBusy) form.elements.force.checked = false;
  showNotes({ notes, methods: runner.isBusy || left ? "" : state.methods });
}

function status() {
  if (isRunning("analysis")) return `working, ${percent(state.steps.analysis.share)}`;
  const left = countOf("waiting", "changed");
  return left === state.recordings.length ? "not started" : left ? `${left} to do` : "done";
}

form.onchange = redraw;

export const analyse = { title: "Analyse", update, status, isDone: () => status() === "done" };
