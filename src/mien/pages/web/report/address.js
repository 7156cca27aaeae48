// The reviewer's place, kept in the page's address so that it survives a reload and can be sent to a colleague.

// Browsers refuse an address that changes many times a second.
const PAUSE_MILLISECONDS = 400;
const fieldsOf = (address) => new URLSearchParams(new URL(address).hash.slice(1));
let fields = fieldsOf(location.href);
let isUpdateDue = false;

// Returns what the address says now, as an object of strings.
const readAddress = () => Object.fromEntries(fields);

// Puts these values in the address. An empty one is taken out of it.
export function keepInAddress(values) {
  for (const [name, value] of Object.entries(values)) {
    if ((value ?? "") === "") fields.delete(name);
    else fields.set(name, value);
  }
  if (isUpdateDue) return;
  isUpdateDue = true;
  setTimeout(() => {
    isUpdateDue = false;
    history.replaceState(null, "", `#${fields}`);
  }, PAUSE_MILLISECONDS);
}

// Calls `listener` with `readAddress()` now, and whenever another address of this page is opened in the same tab.
export function followAddress(listener) {
  addEventListener("hashchange", ({ newURL }) => {
    fields = fieldsOf(newURL);
    listener(readAddress());
  });
  listener(readAddress());
}
