// Lets the user tick several items of a list, and act on them together.

import { Button, Checkbox } from "../../shared/controls.js";
import { html, useState } from "../../shared/preact.js";
import { number } from "../wording.js";

// Only what the list has now counts as selected, so that a filter never hides something that is then acted on.
export function useSelection(items, keyOf) {
  const [keys, setKeys] = useState(new Set());
  const selected = items.filter((item) => keys.has(keyOf(item)));
  return {
    selected,
    total: items.length,
    has: (item) => keys.has(keyOf(item)),
    set: (item, on) => setKeys((old) => new Set(on ? [...old, keyOf(item)] : [...old].filter((key) => key !== keyOf(item)))),
    setAll: (on) => setKeys(new Set(on ? items.map(keyOf) : [])),
  };
}

// Stands above the list, and stays in view while something is selected. Its children are the buttons for that.
export function SelectionBar({ selection: { selected, total, setAll }, summary, children }) {
  const isActive = selected.length > 0;
  return html`<div class="selection-bar row ${isActive ? "active" : ""}" role="group" aria-label="Selection">
    <${Checkbox} label="Select all ${number(total)}" checked=${selected.length === total}
      indeterminate=${isActive && selected.length < total} onChange=${setAll} />
    <span class="quiet small-text" role="status">${isActive ? `${number(selected.length)} selected` : summary}</span>
    ${isActive && html`<div class="row push">${children}<${Button} small kind="plain" onClick=${() => setAll(false)}>Clear<//></div>`}
  </div>`;
}
