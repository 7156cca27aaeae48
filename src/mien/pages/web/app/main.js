// The app's starting point: showing the screen that the address names, the list of steps, and quitting.

import { analyse } from "app/analyse.js";
import { coders } from "app/coders.js";
import { showOpening } from "app/opening.js";
import { people } from "app/people.js";
import { results } from "app/results.js";
import { review } from "app/review.js";
import { get, post } from "app/server.js";
import { inStudy, linkTo, onChange, place, redraw, state, stopWatching, studyId, watch } from "app/study.js";
import { saveTables, tables } from "app/tables.js";
import { trials } from "app/trials.js";
import { showDialog } from "app/widgets.js";
import { byId, element, setText } from "common/dom.js";

// Each step has a `title`, a `status()` for the list, an `update()` of its screen, and perhaps `enter(detail)`
// and `isDone()`.
const STEPS = new Map(Object.entries({ people, analyse, review, trials, results, coders }));
const links = new Map();
let entered; // the address that was last shown
let hasQuit = false;

function showScreen(name) {
  if (!byId(name).hidden) return;
  for (const screen of document.querySelectorAll(".screen")) screen.hidden = screen.id !== name;
  scrollTo(0, 0);
  byId(name).querySelector("h1").focus();
}

function listSteps() {
  for (const [name, { title }] of STEPS) {
    const number = element("span", { className: "number", ariaHidden: "true" }, String(links.size + 1));
    links.set(name, element("a", { href: linkTo(name) }, number, element("span", {}, title), element("small")));
  }
  byId("steps").append(...links.values());
  for (const id of ["steps", "study-name", "reveal", "another"]) byId(id).hidden = false;
}

function showStudy() {
  if (hasQuit || !tables.study.view || !tables.trials.view) return;
  const { screen, detail } = place();
  const name = STEPS.has(screen) ? screen : "people";
  document.title = `${STEPS.get(name).title} · ${state.name} · mien`;
  setText(byId("study-name"), state.name);
  byId("study-name").title = state.folder;
  for (const [other, link] of links) {
    link.setAttribute("aria-current", other === name ? "step" : "false");
    setText(link.lastChild, STEPS.get(other).status());
  }
  const next = [...STEPS.keys()][[...STEPS.keys()].indexOf(name) + 1];
  byId("onward").hidden = !next;
  byId("onward").firstChild.href = linkTo(next);
  setText(byId("onward").firstChild, `Next: ${STEPS.get(next)?.title}`);
  byId("onward").firstChild.classList.toggle("primary", Boolean(STEPS.get(name).isDone?.()));
  const isNew = entered !== location.hash;
  entered = location.hash;
  if (isNew) for (const table of Object.values(tables)) table.undoing = null;
  showScreen(name);
  STEPS.get(name).update();
  if (isNew) STEPS.get(name).enter?.(detail);
}

async function quit() {
  await saveTables();
  await post("quit").catch(() => {});
  hasQuit = true;
  stopWatching();
  setText(byId("trouble"), "");
  for (const id of ["steps", "side-tools", "onward"]) byId(id).hidden = true;
  showScreen("ended");
}

async function askToQuit() {
  const studies = await get("activity").catch(() => []);
  if (!studies.some(({ is_busy }) => is_busy)) return quit();
  const words = element("p", {}, "mien is still working. What is finished is kept, and you can carry on next time.");
  showDialog("Stop and quit?", [words], "Stop and quit", quit);
}

byId("quit").onclick = askToQuit;
byId("reveal").onclick = () => post(inStudy("reveal")).catch(() => {});
// A tab shows one study for as long as it is loaded.
addEventListener("hashchange", () => (place().id === studyId ? redraw() : saveTables().then(() => location.reload())));
if (studyId) {
  listSteps();
  onChange(showStudy);
  watch();
} else {
  showScreen("open");
  showOpening();
}
