// What the user chooses for a summary, time courses or a comparison. `Commands` in app/commands.py reads it.

import { MeasureChoice } from "app/measures.js";
import { state } from "app/study.js";
import { tables } from "app/tables.js";
import { checkbox, field, line, option, whenDifferent } from "app/widgets.js";
import { element } from "common/dom.js";

const USUAL_MEASURES = ["AU04", "AU12", "valence"];

// Returns the columns of a table by which results can be grouped: those that have at least `least` different values.
function columnsOf(table, least) {
  const names = [...table.ownColumns, table.view?.roles?.session].filter((name) => name && name !== "reason");
  return names.filter((name) => table.valuesOf(name).length >= least);
}

export class ResultForm {
  #kind;
  #wanted; // the column that was chosen, which may not be on offer just now
  #by = element("select");
  #start = element("input", { type: "number", step: "any", value: -0.5 });
  #end = element("input", { type: "number", step: "any", value: 3 });
  #window = field("Seconds from each trial's start", line(this.#start, "to", this.#end));
  #boxes;
  #measures;
  #showColumns = whenDifferent(this.#by, (pairs) => pairs.map(([value, text]) => option(value, text)));

  // `kind` is one of those in results.js.
  constructor(kind) {
    this.#kind = kind;
    this.#measures = new MeasureChoice(USUAL_MEASURES, kind.whenNone);
    this.#boxes = {
      each_trial: checkbox(kind.trialsWords),
      over_time: checkbox("Moment by moment, after each trial's start"),
      without_speech: checkbox("Ignore the mouth while a person speaks"),
    };
    [this.#start.ariaLabel, this.#end.ariaLabel] = ["From this second", "To this second"];
    this.#by.onchange = () => {
      this.#wanted = this.#by.value;
    };
    const fields = line(field("Measures", this.#measures.node), field(kind.byWords, this.#by), this.#window);
    this.node = element("div", {}, fields, line(...Object.values(this.#boxes).map(([label]) => label)));
  }

  get hasColumn() {
    return this.#by.options.length > 0;
  }

  get #isOverTime() {
    return this.#kind.step === "courses" || this.#isTicked("over_time");
  }

  get #needsTrials() {
    return this.#isOverTime || !this.#studyColumns().includes(this.#by.value);
  }

  choices() {
    return {
      measures: this.#measures.value,
      by: this.#by.value,
      each_trial: this.#isTicked("each_trial"),
      trials: this.#isTicked("each_trial") || this.#needsTrials,
      over_time: this.#isOverTime,
      without_speech: this.#isTicked("without_speech"),
      ...(this.#isOverTime && { start: this.#start.valueAsNumber, end: this.#end.valueAsNumber }),
    };
  }

  // Shows the choices of an earlier run.
  restore({ measures = [], by, start = -0.5, end = 3, ...ticks }) {
    [this.#measures.names, this.#wanted, this.#start.value, this.#end.value] = [measures, by, start, end];
    for (const [name, [, box]] of Object.entries(this.#boxes)) box.checked = Boolean(ticks[name]);
  }

  update() {
    const { before = [], after = [], least = 1, step } = this.#kind;
    const own = (table, words) => columnsOf(table, least).map((name) => [name, `${name}${words}`]);
    const [ofStudy, ofTrials] = [own(tables.study, ""), own(tables.trials, " (of the trials)")];
    const pairs = [
      ...before,
      ...(step === "courses" ? [...ofTrials, ...ofStudy] : [...ofStudy, ...ofTrials]),
      ...after,
    ];
    this.#showColumns(pairs);
    if (pairs.some(([value]) => value === this.#wanted)) this.#by.value = this.#wanted;
    this.#by.disabled = !pairs.length;
    const hasTrials = tables.trials.rows.length > 0;
    this.#boxes.over_time[0].hidden = step !== "comparison" || !hasTrials;
    this.#boxes.each_trial[0].hidden = !hasTrials || this.#needsTrials;
    this.#window.hidden = !this.#isOverTime;
    this.#measures.update(
      ({ course, needs_landmarks }) => (course || !this.#isOverTime) && (state.settings.landmarks || !needs_landmarks),
    );
  }

  #studyColumns() {
    return ["", "source", ...columnsOf(tables.study, 1)];
  }

  #isTicked(name) {
    const [label, box] = this.#boxes[name];
    return box.checked && !label.hidden;
  }
}
