// Running a step: its button, its progress, what the command said, and the command itself.

import { get, post } from "app/server.js";
import { inStudy, isRunning, linkTo, redraw, refresh, state } from "app/study.js";
import { saveTables, tables } from "app/tables.js";
import { button, copyButton, line, messageBox, sentence, whenDifferent } from "app/widgets.js";
import { element, setText } from "common/dom.js";
import { counted, percent } from "common/wording.js";

const MESSAGES_SHOWN = 3;
const UNEXPECTED = "This step ended unexpectedly. Try it again.";
const SCREEN_OF_TABLE = { study: "people", trials: "trials" };
export const ANALYSE_FIRST = ["Analyse the recordings first.", "analyse"];

function timeLeft(seconds) {
  if (seconds === null) return "";
  if (seconds < 50) return seconds < 10 ? "a few seconds left" : "under a minute left";
  const minutes = Math.round(seconds / 60);
  return `about ${minutes < 90 ? counted(minutes, "minute") : `${(minutes / 60).toFixed(1)} hours`} left`;
}

// A message that names one of the user's tables gets a link to it, and to its row.
function messageWithLink(text) {
  const [, name, row] = text.match(/^(study|trials)\.(?:csv|xlsx)(?:, row (\d+))?: /) ?? [];
  const link = name
    ? [" ", element("a", { href: linkTo(SCREEN_OF_TABLE[name], row) }, row ? "Go to that row" : "Go to that table")]
    : [];
  return element("p", {}, sentence(text), ...link);
}

// Shows the cause of a failure, which a command prints last, and then its warnings.
function messagesOf({ ending, messages, details }) {
  const folded = (summary, ...children) => element("details", {}, element("summary", {}, summary), ...children);
  const warnings = messages.map(messageWithLink);
  const failure = [];
  if (ending === "failed") {
    failure.push(details || !warnings.length ? element("p", {}, UNEXPECTED) : warnings.pop());
    if (details) failure.push(folded("What it printed, for a bug report", element("pre", {}, details)));
  }
  const rest = warnings.splice(MESSAGES_SHOWN);
  if (rest.length) warnings.push(folded(`${rest.length} more`, ...rest));
  return [
    element("div", { className: "message bad" }, ...failure),
    element("div", { className: "message warnings" }, ...warnings),
  ];
}

export class Runner {
  outcome = null; // what `outcome_of` returned for the last run, if that succeeded
  #step;
  #choices;
  #isStarting = false;
  #refusal = "";
  #commandFor;
  #outcomeFor;
  #button = button("", () => (isRunning(this.#step) ? this.#stop() : this.start()));
  #bar = element("progress", { ariaLabel: "Progress" });
  #words = element("span", { className: "muted" });
  #error = messageBox();
  #messages = element("div", { role: "status" });
  #obstacle = element("span");
  #command = element("code");
  #showMessages = whenDifferent(this.#messages, messagesOf);
  #showObstacle = whenDifferent(this.#obstacle, ([text, screen]) =>
    text ? [screen ? element("a", { href: linkTo(screen) }, text) : text] : [],
  );

  // `choices()` returns what the user has chosen. The command is shown at the end of `parent`'s own parent.
  constructor(parent, step, choices) {
    [this.#step, this.#choices] = [step, choices];
    parent.append(line(this.#button, this.#bar, this.#words, this.#obstacle), this.#error, this.#messages);
    const copy = copyButton(() => this.#command.textContent, "the command");
    const heading = element("span", {}, "The same in a terminal, in the study's folder:");
    parent.parentElement.append(element("div", { className: "command" }, heading, line(this.#command, copy)));
  }

  get note() {
    return state.steps[this.#step];
  }

  get isBusy() {
    return this.#isStarting || isRunning(this.#step);
  }

  async start() {
    if (this.isBusy) return;
    [this.#isStarting, this.#refusal] = [true, ""];
    redraw();
    try {
      await saveTables();
      const unsaved = Object.values(tables).find((table) => table.hasUnsaved);
      if (unsaved) throw new Error(unsaved.error);
      await post(inStudy(`steps/${this.#step}/start`), this.#choices());
      await refresh();
    } catch (refusal) {
      this.#refusal = refusal.message;
    }
    this.#isStarting = false;
    redraw();
  }

  // `label` goes on the button, and `words` beside it. An `obstacle` says why the step cannot run, and may name the
  // screen on which to put that right. `isShown` picks among the command's messages.
  update({ label, words = "", obstacle = [], isMain = true, isShown = () => true }) {
    const { note } = this;
    const running = isRunning(this.#step);
    setText(this.#button, running ? "Stop" : label);
    this.#button.className = isMain && !running ? "primary" : "";
    this.#button.disabled = !running && obstacle.length > 0;
    this.#bar.hidden = !this.isBusy;
    this.#bar.value = running ? note.share : 0;
    const progress = running
      ? [note.share ? percent(note.share) : "Working…", timeLeft(note.seconds_left), words]
      : [words];
    setText(this.#words, running && note.is_stopping ? "Stopping…" : progress.filter(Boolean).join(" · "));
    this.#showObstacle(running ? [] : obstacle);
    setText(this.#error, sentence(this.#refusal));
    // A failure is no longer news once the tables have been changed. The analysis changes its own inputs.
    const isNews = note && !running && (!note.is_stale || this.#step === "analysis");
    const { ending, messages = [], details } = isNews ? note : {};
    this.#showMessages({ ending, messages: messages.filter(isShown), details });
    this.#fetchCommand();
    this.#fetchOutcome();
  }

  async #stop() {
    await post(inStudy(`steps/${this.#step}/stop`)).catch(() => {});
    refresh();
  }

  async #fetchCommand() {
    const wanted = JSON.stringify([this.#choices(), this.note?.began, state.versions, state.codes]);
    if (wanted === this.#commandFor) return;
    this.#commandFor = wanted;
    const command = await post(inStudy(`steps/${this.#step}/command`), this.#choices()).catch(() => "");
    if (wanted !== this.#commandFor) return;
    setText(this.#command, command);
    this.#command.closest(".command").hidden = !command;
  }

  async #fetchOutcome() {
    const wanted = this.note?.ending === "done" ? this.note.began : null;
    if (wanted === this.#outcomeFor) return;
    [this.#outcomeFor, this.outcome] = [wanted, null];
    if (!wanted) return;
    const outcome = await get(inStudy(`steps/${this.#step}`)).catch((refusal) => ({ error: refusal.message }));
    if (wanted !== this.#outcomeFor) return;
    if (outcome?.error) this.#refusal = outcome.error;
    else this.outcome = { ...outcome, began: wanted };
    redraw();
  }
}
