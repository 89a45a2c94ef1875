// One skill: where it is, what it costs, how it is used, its note and its critical mark.
// The controls for its place are in choice.js.

import { Badge, Checkbox, Field } from "../shared/controls.js";
import { html, useId, useState } from "../shared/preact.js";
import { audit, formatDate, formatList, formatNumber, hasText, say, skills } from "./audit.js";
import { ChoiceForm } from "./choice.js";
import { SaveError } from "./controls.js";
import { originOf } from "./filters.js";
import { edit, isCritical, noteOf } from "./review.js";

const LONGEST_NOTE = 2000;
const copiesByName = Map.groupBy(skills.filter((skill) => skill.advice), (skill) => skill.name.toLowerCase());

function Figures({ skill }) {
  const { actualCallCount: calls, lastUsedAt } = skill;
  const isExact = skill.tokens === 0 || (skill.tokenMeasurement === "exact" && skill.tokens === skill.currentStartupTokens);
  const about = (count) => say("row.about", { count });
  const callsText = lastUsedAt ? say("row.calls", { count: calls, date: formatDate(lastUsedAt) }) : say("row.calls-undated", { count: calls });
  return html`<ul class="figures">
    <li><b>${isExact ? formatNumber(skill.tokens) : about(skill.tokens)}</b> ${say("row.always")}</li>
    <li><b>${about(skill.postCallTokens)}</b> ${say("row.on-use")}</li>
    <li>${calls === null ? say("row.calls-unknown") : html`<b>${formatNumber(calls)}</b> ${callsText}`}</li>
  </ul>`;
}

function Facts({ skill }) {
  const evidence = `origin.${skill.sourceEvidence}`;
  const origin = hasText(evidence) ? say(evidence, { origin: originOf(skill) }) : originOf(skill);
  const facts = [
    ["row.folder", html`<span class="mono">${skill.path}</span>`],
    ["filter.origin", origin],
    ["row.agents", formatList(skill.hosts.map((agent) => audit.agentTitles[agent])) || say("row.no-agents")],
    ["row.used-in", formatList(skill.advice?.usedIn ?? [])],
  ];
  return html`<dl class="facts">${facts.filter(([, value]) => value).map(([key, value]) => html`<dt>${say(key)}</dt><dd>${value}</dd>`)}</dl>`;
}

function Note({ id }) {
  return html`<${Field}
    as="textarea"
    rows="2"
    maxlength=${LONGEST_NOTE}
    label=${say("row.note")}
    value=${noteOf(id)}
    onInput=${(event) => edit({ kind: "notes", id, text: event.target.value }, { typing: true })}
  />`;
}

function PlaceBadge({ skill }) {
  if (!skill.advice) return html`<${Badge}>${say("row.read-only")}<//>`;
  const { decision, projects } = skill.advice.present;
  if (["global", "trigger"].includes(decision) && skill.tokens === 0) return html`<${Badge}>${say("row.now.nowhere")}<//>`;
  return html`<${Badge}>${say(`row.now.${decision}`, { projects: formatList(projects) })}<//>`;
}

export function SkillRow({ skill }) {
  const titleId = useId();
  const [isOpen, setOpen] = useState(false);
  const copies = skill.advice ? copiesByName.get(skill.name.toLowerCase()).length : 1;
  const note = noteOf(skill.id);
  return html`<article class="skill" aria-labelledby=${titleId}>
    <div class="skill-head">
      <div class="row">
        <h3 id=${titleId}>${skill.name}</h3>
        <${PlaceBadge} skill=${skill} />
      </div>
      ${skill.advice && html`<span class="small-text">
        <${Checkbox} label=${say("row.critical")} checked=${isCritical(skill.id)} onChange=${(on) => edit({ kind: "critical", id: skill.id, on })} />
      </span>`}
    </div>
    ${skill.summary && html`<p class="quiet">${skill.summary}</p>`}
    ${skill.contentHash && html`<${Figures} skill=${skill} />`}
    ${skill.advice ? html`<${ChoiceForm} skill=${skill} />` : html`<p class="hint">${say(`row.scope.${skill.scope}`, { owner: skill.sourceLabel })}</p>`}
    ${copies > 1 && html`<p class="hint">${say("row.copies", { count: copies })}</p>`}
    ${note && !isOpen && html`<p class="note">${note}</p>`}
    <details onToggle=${(event) => setOpen(event.target.open)}>
      <summary class="quiet small-text">${say(skill.advice ? "row.more" : "row.details")}</summary>
      <div class="stack">
        ${skill.advice && html`<${Note} id=${skill.id} />`}
        <${Facts} skill=${skill} />
      </div>
    </details>
    <${SaveError} id=${skill.id} />
  </article>`;
}
