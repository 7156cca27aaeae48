// The fifth step: summaries, time courses, comparisons and events, each on a tab of its own.

import { outcomeNodes } from "app/outcome.js";
import { ResultForm } from "app/result_form.js";
import { ANALYSE_FIRST, Runner } from "app/runner.js";
import { linkTo, place, redraw, state } from "app/study.js";
import { tables } from "app/tables.js";
import { messageBox, whenDifferent } from "app/widgets.js";
import { byId, element, setText } from "common/dom.js";
import { counted } from "common/wording.js";

const KINDS = [
  {
    step: "summary",
    title: "Summaries",
    about:
      "How much each person showed each action, against their own face at rest. Intensity runs from 0 to 5, and a share of the time from 0 to 1.",
    action: "Show the summary",
    byWords: "A bar for each",
    before: [
      ["", "participant"],
      ["source", "recording"],
    ],
    trialsWords: "A row for each trial",
    whenNone: "every measure",
  },
  {
    step: "courses",
    title: "Time courses",
    about: "How faces change after a trial starts, from where they were just before it.",
    action: "Show the time courses",
    byWords: "A line for each",
    after: [["", "(one line for all trials)"]],
    whenNone: "every measure",
  },
  {
    step: "comparison",
    title: "Comparisons",
    about:
      "Whether groups or conditions differ. Choose only the measures of your hypothesis, since each further one makes the test stricter.",
    action: "Compare",
    byWords: "Compare by",
    least: 2,
    trialsWords: "Use only the time within trials",
    whenNone: "the usual measures",
  },
  {
    step: "events",
    title: "Events",
    about: "A row for each smile, frown, blink, nod and so on, with when it began and ended.",
    action: "List the events",
  },
];
const ADD_TRIALS = ["Time courses need trials. Add them first.", "trials"];
const ADD_GROUPS = ["There is nothing to compare yet. Give people groups, or add trials with conditions.", "people"];

// Says what about the study may make a result other than the user expects.
function reservations(countsPeople) {
  const waiting = state.recordings.filter(({ status }) => status === "waiting" || status === "changed").length;
  const { study } = tables;
  const hasNoNames = study.rows.length > 1 && !study.valuesOf(study.view.roles.participant).length;
  return [
    waiting ? `${counted(waiting, "recording")} still to be analysed.` : "",
    countsPeople && hasNoNames ? "No participants are named, so each recording counts as another person." : "",
  ].join(" ");
}

function buildPanel(kind) {
  const form = kind.byWords ? new ResultForm(kind) : null;
  const choices = () => form?.choices() ?? {};
  const [runnerPlace, caution, outcome] = [
    element("div", { className: "runner" }),
    messageBox(false),
    element("div", { className: "outcome" }),
  ];
  const about = element("p", { className: "lead" }, kind.about);
  const panel = element("div", { id: kind.step }, about, form?.node ?? "", runnerPlace, caution, outcome);
  const runner = new Runner(runnerPlace, kind.step, choices);
  const showOutcome = whenDifferent(outcome, outcomeNodes);
  let restored;
  panel.onchange = panel.oninput = redraw;

  function obstacle() {
    if (!state.has_results) return ANALYSE_FIRST;
    if (kind.step === "courses" && !tables.trials.rows.length) return ADD_TRIALS;
    return form && !form.hasColumn ? ADD_GROUPS : [];
  }

  function update() {
    const { note } = runner;
    if (note && note.began !== restored) form?.restore(note.choices);
    restored = note?.began;
    form?.update();
    const isChanged = JSON.stringify(note?.choices) !== JSON.stringify(choices());
    const isCurrent = note?.ending === "done" && !note.is_stale && !isChanged;
    const words = state.has_results ? reservations(Boolean(form)) : "";
    runner.update({ label: kind.action, words, obstacle: obstacle(), isMain: !isCurrent });
    const cause = note?.is_stale ? "before the last change to the study" : "with other choices";
    const isOutdated = Boolean(runner.outcome) && !isCurrent;
    setText(
      caution,
      isOutdated ? `What is below was made ${cause}. Press “${kind.action}” to bring it up to date.` : "",
    );
    outcome.classList.toggle("outdated", isOutdated);
    showOutcome(runner.outcome);
  }

  const tab = element("a", { href: linkTo("results", kind.step) }, kind.title);
  byId("result-tabs").append(tab);
  byId("result-panels").append(panel);
  return { step: kind.step, tab, panel, update };
}

const panels = KINDS.map(buildPanel);

function update() {
  const chosen = panels.find(({ step }) => step === place().detail) ?? panels[0];
  for (const { tab, panel } of panels) {
    panel.hidden = panel !== chosen.panel;
    tab.setAttribute("aria-current", panel.hidden ? "false" : "page");
  }
  chosen.update();
}

export const results = { title: "Results", update, status: () => "" };
