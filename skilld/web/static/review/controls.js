// The small parts that both a skill's row and a plugin's row have.

import { Button, Notice } from "../shared/controls.js";
import { html, useId } from "../shared/preact.js";
import { formatList, say } from "./audit.js";
import { dropEdit, failedEditOf, insistOn, saveEdits, storedRow } from "./review.js";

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

export function describe({ decision, projects, triggerTerms }) {
  const values = formatList([...projects, ...triggerTerms]);
  return values ? `${say(`place.${decision}`)} (${values})` : say(`place.${decision}`);
}

function StaleEdit({ change }) {
  const row = storedRow(change.id);
  return html`<p class="note">${say("row.stored-now", { value: change.kind === "notes" ? `“${row.notes}”` : describe(row) })}</p>
    <${Button} small onClick=${() => dropEdit(change)}>${say("row.keep-stored")}<//>
    <${Button} small onClick=${() => insistOn(change)}>${say("row.save-mine")}<//>`;
}

// Says why an edit of this skill or plugin has not reached the disk, for as long as that is so.
export function SaveError({ id }) {
  const failed = failedEditOf(id);
  return failed && html`<${Notice} tone="bad" title=${say("row.not-saved")}>
    <div class="row">
      <p>${failed.error}</p>
      ${failed.isStale ? html`<${StaleEdit} change=${failed.change} />` : html`<${Button} small onClick=${saveEdits}>${say("row.retry")}<//>`}
    </div>
  <//>`;
}
