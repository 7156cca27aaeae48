// Choosing measures from the list in app/measures.py.

import { button, checkbox, showDialog } from "app/widgets.js";
import { data, element, setText } from "common/dom.js";

const NAMED_ON_THE_BUTTON = 4;

export class MeasureChoice {
  names;
  #offered = data.measures;
  #whenNone;
  node = button("", () => this.#ask(), "choice");

  // `whenNone` says what the command takes if nothing is chosen. The `node` sends a "change" event.
  constructor(names, whenNone) {
    [this.names, this.#whenNone] = [names, whenNone];
  }

  get #chosen() {
    return this.#offered.filter(({ name }) => this.names.includes(name));
  }

  get value() {
    return this.#chosen.map(({ name }) => name);
  }

  // Offers only the measures for which `isOffered` is true.
  update(isOffered) {
    this.#offered = data.measures.filter(isOffered);
    const labels = this.#chosen.map(({ label }) => label.replace(/ .*\((.*)\)/, " $1")); // as in "AU12 smile"
    const words = labels.length > NAMED_ON_THE_BUTTON ? `${labels.length} measures` : labels.join(", ");
    setText(this.node, `${words || this.#whenNone}…`);
  }

  #ask() {
    const boxes = new Map();
    const groups = [...new Set(this.#offered.map(({ group }) => group))].map((group) => {
      const labels = this.#offered
        .filter((measure) => measure.group === group)
        .map(({ name, label }) => {
          const [node, box] = checkbox(label);
          box.checked = this.names.includes(name);
          boxes.set(name, box);
          return node;
        });
      return element("fieldset", {}, element("legend", {}, group), element("div", { className: "columns" }, ...labels));
    });
    function clear() {
      for (const box of boxes.values()) box.checked = false;
    }
    const hint = element(
      "p",
      { className: "muted" },
      `With none ticked: ${this.#whenNone}. `,
      button("Untick all", clear, "quiet"),
    );
    showDialog("Choose the measures", [...groups, hint], "Done", () => {
      this.names = [...boxes.keys()].filter((name) => boxes.get(name).checked);
      this.node.dispatchEvent(new Event("change", { bubbles: true }));
    });
  }
}
