// Small helpers for building and updating the pages.

export const byId = (id) => document.getElementById(id);

// The data that Python passed to `build_page`.
export const data = JSON.parse(byId("data").textContent);

// Makes an element. Strings become text nodes, so a file's or a class's name is never read as markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A small square of colour, which stands for an expression or for a kind of stretch in a timeline.
export function swatch(background) {
  return element("span", { className: "swatch", style: `background: ${background}` });
}

// A person's id, underlined in their colour. People get lines and never squares, as on the picture.
export function personLabel({ id, colour }) {
  return element("b", { className: "person", style: `border-color: ${colour}` }, `#${id}`);
}

// Sets text only if it differs. Setting it again would lose the reader's selection, and a screen reader would repeat it.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}
