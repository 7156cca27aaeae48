// Small pieces that several screens use.

import { element } from "common/dom.js";

export const button = (text, onclick, className = "") =>
  element("button", { type: "button", onclick, className }, text);
export const field = (words, control) => element("label", { className: "field" }, words, control);
export const line = (...children) => element("div", { className: "line" }, ...children);
export const option = (value, text = value) => element("option", { value }, text);

// A place for a message, which takes no room while it is empty.
export function messageBox(isBad = true) {
  return element("p", { className: isBad ? "message bad" : "message", role: isBad ? "alert" : "status" });
}

export function checkbox(words) {
  const box = element("input", { type: "checkbox" });
  return [element("label", {}, box, ` ${words}`), box];
}

// Returns a function that fills `parent` with `build(value)`, but only when the value differs from the last one.
// Building it again would lose the reader's focus and selection.
export function whenDifferent(parent, build) {
  let shown;
  return (value) => {
    const text = JSON.stringify(value);
    if (text !== shown) parent.replaceChildren(...build(value));
    shown = text;
  };
}

export function copyButton(text, what) {
  const made = button("Copy", async () => {
    made.textContent = await navigator.clipboard.writeText(text()).then(
      () => "Copied",
      () => "Select the text to copy it",
    );
    setTimeout(() => made.replaceChildren("Copy"), 2000);
  });
  made.ariaLabel = `Copy ${what}`;
  return made;
}

// A button that lets the user pick files, and gives each to `take` in turn.
export function fileButton(text, accept, take, multiple = false) {
  const input = element("input", { type: "file", accept, multiple, hidden: true });
  input.onchange = async () => {
    for (const file of [...input.files]) await take(file);
    input.value = "";
  };
  return element(
    "span",
    {},
    button(text, () => input.click()),
    input,
  );
}

// Shows a dialog until it is closed. With an `action`, it has a button of that name which calls `act`, and it stays
// open with the message of any error.
export function showDialog(title, children, action, act) {
  const error = messageBox();
  const close = button(action ? "Cancel" : "Close", () => dialog.close());
  const buttons = line(...(action ? [element("button", { className: "primary" }, action)] : []), close);
  const form = element("form", {}, element("h2", {}, title), ...children, error, buttons);
  const dialog = element("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await act();
      dialog.close();
    } catch (refusal) {
      error.textContent = sentence(refusal.message);
    }
  };
  document.body.append(dialog);
  dialog.showModal();
}

// The commands' messages start in lower case, and have no full stop. One that starts with a name keeps its case.
export function sentence(message) {
  const startsWithName = /^[^:]*: |^\S*[./\\_\d]|^mien\b/.test(message);
  const plain = message.replace("mark the row under 'exclude'", "leave the row out");
  const text = startsWithName ? plain : plain.charAt(0).toUpperCase() + plain.slice(1);
  return !text || /[.?!]$/.test(text) ? text : `${text}.`;
}
