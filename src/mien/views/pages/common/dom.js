export const byId = (id) => document.getElementById(id);

// What Python gave `build_page`.
export const data = JSON.parse(byId("data").textContent);

// Strings become text nodes, so a file's or a class's name is never read as markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function swatch(background) {
  return element("span", { className: "swatch", style: `background: ${background}` });
}

// Text that is set again unchanged would lose the reader's selection, and be read out again.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}
