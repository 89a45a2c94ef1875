// Picks projects by name or by path. The server turns a name into its path.

import { Button, classes, Field } from "../shared/controls.js";
import { html, useId, useRef } from "../shared/preact.js";
import { say } from "./audit.js";
import { stored } from "./review.js";

// `refused` is the one of the projects that the error is about.
export function ProjectPicker({ projects, refused, error, onChange }) {
  const listId = useId();
  const holder = useRef();
  const input = () => holder.current.querySelector("input");

  // The browser reports a change when the user picks from the list or leaves the field, so no typed text is left behind.
  function add() {
    const typed = input().value.trim();
    input().value = "";
    if (typed && !projects.includes(typed)) onChange([...projects, typed]);
  }

  function addOnEnter(event) {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault(); // in a dialog, it would submit the form
    add();
  }

  function remove(project) {
    onChange(projects.filter((each) => each !== project));
    input().focus();
  }

  return html`<div class="projects" ref=${holder}>
    <${Field}
      label=${say("projects.label")}
      placeholder=${say("projects.hint")}
      list=${listId}
      autocomplete="off"
      spellcheck=${false}
      error=${error}
      onChange=${add}
      onKeyDown=${addOnEnter}
    />
    <${Button} onClick=${add}>${say("projects.add")}<//>
    <datalist id=${listId}>${stored.projects.filter((path) => !projects.includes(path)).map((path) => html`<option value=${path} />`)}</datalist>
    <ul class="row" aria-label=${say("projects.chosen")}>
      ${projects.length === 0 && html`<li class="hint">${say("projects.none")}</li>`}
      ${projects.map(
        (project) => html`<li key=${project} class=${classes("chip", project === refused && "bad")}>
          <span class="mono">${project}</span>
          <${Button} small kind="plain" aria-label=${say("projects.remove", { project })} onClick=${() => remove(project)}>✕<//>
        </li>`,
      )}
    </ul>
  </div>`;
}
