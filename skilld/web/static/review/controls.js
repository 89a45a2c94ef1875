// Two small controls that both a skill's row and a plugin's row have.

import { Button, Notice } from "../shared/controls.js";
import { html, useId } from "../shared/preact.js";
import { say } from "./audit.js";
import { saveEdits, saveErrorOf } from "./review.js";

// Radio buttons side by side. `options` holds pairs of a value and its text.
export function Segments({ label, options, value, onChange }) {
  const name = useId();
  return html`<div class="segments" role="radiogroup" aria-label=${label}>
    ${options.map(
      ([option, text]) => html`<label class="place-${option || "undecided"}">
        <input type="radio" name=${name} checked=${option === value} onChange=${() => onChange(option)} />${text}
      </label>`,
    )}
  </div>`;
}

// Says why an edit of this skill or plugin has not reached the disk, for as long as that is so.
export function SaveError({ id }) {
  const error = saveErrorOf(id);
  return error && html`<${Notice} tone="bad" title=${say("row.not-saved")}>
    <div class="row"><p>${error}</p><${Button} small onClick=${saveEdits}>${say("row.retry")}<//></div>
  <//>`;
}
