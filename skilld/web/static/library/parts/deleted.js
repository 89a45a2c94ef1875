// Lists the deleted skills that the history still has, each with a button that brings it back.

import { Button, Notice } from "../../shared/controls.js";
import { html } from "../../shared/preact.js";
import { useRead } from "../library.js";
import { byPlace, focusTitleInPlace, perform } from "../perform.js";
import { narrowed } from "../ranking.js";
import { skillAddress } from "../router.js";
import { Panel, Time, useFirst } from "./layout.js";

// The button goes with the next reading of the list, and must not take the focus with it.
const restore = async (skill) => (await perform({ action: "restore", names: byPlace(skill) })) && focusTitleInPlace();

// With `search`, it has only those that match.
export function DeletedSkills({ search = "" }) {
  const { data, error } = useRead("deleted", {}, { kept: true });
  const [shown, more] = useFirst(narrowed(data?.skills ?? [], search), 5);
  if (error) return html`<${Notice} tone="warn" title="The deleted skills cannot be listed">${error.message}<//>`;
  return shown.length > 0 && html`<${Panel} title=${search ? "Deleted skills that match" : "Deleted skills"}>
    <ul class="divided">
      ${shown.map((skill) => html`<li key=${skill.id} class="split">
        <p><a href=${skillAddress(skill.id)} title=${skill.id}>${skill.name}</a> <span class="quiet small-text unbroken">deleted <${Time} at=${skill.at} /></span></p>
        <${Button} small aria-label="Restore: ${skill.name}" onClick=${() => restore(skill)}>Restore<//>
      </li>`)}
    </ul>
    ${more}
  <//>`;
}
