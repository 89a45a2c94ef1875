// The live feed of events, and what can be taken back.

import { Badge, Empty } from "../../shared/controls.js";
import { html } from "../../shared/preact.js";
import { useLibrary, useRead } from "../library.js";
import { DeletedSkills } from "../parts/deleted.js";
import { Answer, Heading, Panel, Time } from "../parts/layout.js";
import { UndoButton } from "../parts/undo.js";

const TONES = { error: "bad", warning: "warn" };

export function Event({ event, detail, level, drift, at }) {
  return html`<li class="event">
    <p class="quiet small-text"><${Time} at=${at} /></p>
    <p><${Badge} tone=${TONES[level]}>${event.replace(".", " ")}<//></p>
    <p class="small-text">${drift && html`<${Badge} tone="warn">changed from outside<//> `}${detail}</p>
  </li>`;
}

function Commands({ commands }) {
  const { next_undo: undo } = useLibrary();
  return html`<${Panel} title="Your changes">
    <p class="quiet small-text">${commands.length ? "Undo takes these back, the newest first." : "None yet. Each change that you make is listed here, and can be undone."}</p>
    ${undo && !undo.is_last && html`<div><${UndoButton} label=${undo.label} /></div>`}
    ${commands.length > 0 && html`<ol class="divided">
      ${commands.map(({ command, at, state }) => html`<li>
        <p class="mono clamped">${command}</p>
        <p class="quiet small-text"><${Time} at=${at} /> ${state !== "done" && html`<${Badge}>${state}<//>`}</p>
      </li>`)}
    </ol>`}
  <//>`;
}

export function Activity() {
  return html`
    <${Heading} title="Activity" about="What has happened, as it happens, and what you can take back." />
    <${Answer} of=${useRead("events", {}, { kept: true })}>
      ${({ events, commands }) => html`<div class="columns">
        ${events.length
          ? html`<${Panel} title="Events"><ol class="divided" aria-label="The last events">${events.toReversed().map((each) => html`<${Event} ...${each} />`)}</ol><//>`
          : html`<${Empty} title="Nothing has happened yet">Each link that is made or repaired, and each change to a skill, shows here.<//>`}
        <div class="stack loose"><${DeletedSkills} /><${Commands} commands=${commands} /></div>
      </div>`}
    <//>`;
}
