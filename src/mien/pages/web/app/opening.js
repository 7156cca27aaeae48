// The first screen: choosing a folder, or the sample.

import { get, post } from "app/server.js";
import { button, sentence } from "app/widgets.js";
import { byId, element, setText } from "common/dom.js";
import { counted } from "common/wording.js";

const [path, folders] = [byId("path"), byId("folders")];
let parent = null;

// Runs a request, and shows why it failed, if it did.
async function reporting(request) {
  setText(byId("open-error"), "");
  await request().catch((refusal) => setText(byId("open-error"), sentence(refusal.message)));
}

const folderButton = (folder) => button(folder.name, () => browse(folder.path, true), "folder label");

function browse(wanted, takesFocus = false) {
  return reporting(async () => {
    const listing = await post("folders", { path: wanted });
    [path.value, parent] = [listing.path, listing.parent];
    byId("folder-up").disabled = !parent;
    byId("places").replaceChildren(...listing.places.map(folderButton));
    const none = element("p", { className: "muted" }, "There are no folders in this one.");
    folders.replaceChildren(...(listing.folders.length ? listing.folders.map(folderButton) : [none]));
    // Opening the home folder would take every photo of the user's for a recording.
    const isTooWide = listing.is_home && !listing.recordings;
    byId("open-folder").disabled = isTooWide;
    const here = listing.recordings ? `It holds ${counted(listing.recordings, "recording")}.` : "";
    const below = listing.folders.length ? "Recordings in the folders inside it are included." : "";
    setText(byId("folder-words"), isTooWide ? "Go to the folder that holds your recordings." : `${here} ${below}`);
    if (takesFocus) (folders.querySelector("button") ?? byId("open-folder")).focus();
  });
}

function open(address, value) {
  return reporting(async () => {
    location.hash = await post(address, value);
  });
}

async function makeSample() {
  byId("sample").disabled = true;
  setText(byId("sample-words"), "Making it, which takes a few seconds…");
  await open("sample");
  byId("sample").disabled = false;
  setText(byId("sample-words"), "");
}

// The arrow keys move through a list of folders.
function move(event) {
  const next = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (!next) return;
  event.preventDefault();
  event.target[next]?.focus();
}

export function showOpening() {
  byId("path-form").onsubmit = (event) => {
    event.preventDefault();
    browse(path.value, true);
  };
  path.oninput = () => byId("open-folder").removeAttribute("disabled");
  byId("folder-up").onclick = () => browse(parent);
  byId("open-folder").onclick = () => open("open", { path: path.value });
  byId("sample").onclick = makeSample;
  byId("browser").onkeydown = move;
  browse("");
  reporting(async () => {
    const links = (await get("activity")).map(({ id, folder, is_busy }) =>
      element(
        "p",
        {},
        "Go back to ",
        element("a", { href: `#${id}` }, folder),
        is_busy ? ", where mien is working." : "",
      ),
    );
    byId("open-studies").replaceChildren(...links);
  });
}
