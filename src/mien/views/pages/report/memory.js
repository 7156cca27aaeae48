// The reviewer's place, kept in the address: it survives a reload, and can be sent to a colleague.

// Browsers refuse an address that changes many times a second.
const PAUSE_MILLISECONDS = 400;
const kept = new URLSearchParams(location.hash.slice(1));
let isDue = false;

// As the page was opened.
export const remembered = Object.fromEntries(kept);

export function remember(values) {
  for (const [name, value] of Object.entries(values)) {
    if ((value ?? "") === "") kept.delete(name);
    else kept.set(name, value);
  }
  if (isDue) return;
  isDue = true;
  setTimeout(() => {
    isDue = false;
    history.replaceState(null, "", `#${kept}`);
  }, PAUSE_MILLISECONDS);
}
