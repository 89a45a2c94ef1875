// Lets the user tick several items of a list, and act on them together.

import { Button, Checkbox } from "../../shared/controls.js";
import { html } from "../../shared/preact.js";
import { useKept } from "../router.js";
import { number } from "../wording.js";

// What is ticked stays so while a filter hides it. `listed` are those of the `items` that the filter lets through.
export function useSelection(items, listed, keyOf, name = "selection") {
  const [keys, setKeys] = useKept(name, new Set());
  const has = (item) => keys.has(keyOf(item));
  function setEach(some, on) {
    const changed = new Set(some.map(keyOf));
    setKeys((old) => new Set(on ? [...old, ...changed] : [...old].filter((key) => !changed.has(key))));
  }
  return {
    selected: items.filter(has),
    listed,
    has,
    set: (item, on) => setEach([item], on),
    setListed: (on) => setEach(listed, on),
    clear: () => setKeys(new Set()),
  };
}

// Stands above the list, and stays in view while something is selected. Its children are the buttons for that.
export function SelectionBar({ selection: { selected, listed, has, setListed, clear }, summary, children }) {
  const isActive = selected.length > 0;
  const inList = listed.filter(has).length;
  const hidden = selected.length > inList ? `, of which the filter hides ${number(selected.length - inList)}` : "";
  return (isActive || listed.length > 0) && html`<div class="selection-bar row ${isActive ? "active" : ""}" role="group" aria-label="Selection">
    ${listed.length > 0 && html`<${Checkbox} label="Select all ${number(listed.length)}" checked=${inList === listed.length}
      indeterminate=${inList > 0 && inList < listed.length} onChange=${setListed} />`}
    <span class="small-text ${hidden ? "warn" : "quiet"}" role="status">${isActive ? `${number(selected.length)} selected${hidden}` : summary}</span>
    ${isActive && html`<div class="row push">${children}<${Button} small kind="plain" onClick=${clear}>Clear<//></div>`}
  </div>`;
}
