// One skill's own view: what it is, what can be done to it, and a tab for each thing that is known of it.

import { Badge, Button, Empty, Notice } from "../../../shared/controls.js";
import { html } from "../../../shared/preact.js";
import { draftOf } from "../../drafts.js";
import { useLibrary, useRead } from "../../library.js";
import { Capabilities } from "../../parts/capabilities.js";
import { Diff } from "../../parts/diff.js";
import { Answer, Heading, Panel, useTitle } from "../../parts/layout.js";
import { Markdown } from "../../parts/markdown.js";
import { dismiss, Need, Problem } from "../../parts/problems.js";
import { ActionButtons, ACTIONS } from "../../parts/skill-actions.js";
import { StateBadge, stateSentence } from "../../parts/skill-state.js";
import { addressOf, go, goBackTo, linkBackTo, skillAddress } from "../../router.js";
import { number } from "../../wording.js";
import { About } from "./about.js";
import { AgentTab } from "./agents.js";
import { Files } from "./files.js";
import { History } from "./history.js";

const Text = ({ skill, details }) => html`<div class="card"><${Markdown} document=${details.document} skillId=${skill.id} /></div>`;

function CapabilityTab({ skill, details: { capabilities, unreadable } }) {
  return html`
    <p class="quiet small-text">Read from its files, without running anything. Grave means that it can act unasked or unseen, or reach your secrets.</p>
    ${unreadable.length > 0 && html`<${Notice} tone="warn" title="Not read">${unreadable.join(", ")}<//>`}
    ${capabilities.length
      ? html`<div class="card"><${Capabilities} items=${capabilities} skillId=${skill.id} /></div>`
      : html`<${Empty} title="None found">It has no script, names no host and asks for no tool. Its text can still tell an agent to do anything, so read it.<//>`}`;
}

function Edits({ skill }) {
  return html`<${Answer} of=${useRead("edits", { id: skill.id })}>
    ${({ diff }) => diff.length
      ? html`<p class="quiet small-text">How it differs from what you installed. An update keeps these edits.</p><${Diff} lines=${diff} />`
      : html`<${Empty} title="It is as you installed it" />`}
  <//>`;
}

const TABS = {
  text: { label: "SKILL.md", component: Text },
  files: { label: "Files", component: Files, count: (details) => details.files.length },
  capabilities: { label: "What it can do", component: CapabilityTab, count: (details) => details.capabilities.length },
  agents: { label: "Agents", component: AgentTab },
  edits: { label: "Your edits", component: Edits, isOffered: (details) => details?.origin?.modified },
  history: { label: "History", component: History },
};

function Tabs({ skill, details, current }) {
  const isGrave = details?.capabilities.some((each) => each.grave);
  return html`<nav class="tabs" aria-label="About this skill">
    ${Object.entries(TABS).map(([tab, { label, count, isOffered }]) => (!isOffered || isOffered(details) || tab === current) && html`
      <a key=${tab} href=${skillAddress(skill.id, { tab: tab === "text" ? "" : tab })} aria-current=${tab === current ? "page" : undefined}>
        ${label}${details && count && html` <${Badge} tone=${tab === "capabilities" && isGrave ? "bad" : undefined}>${number(count(details))}<//>`}
      </a>`)}
  </nav>`;
}

function Findings({ skill, library, notes = [] }) {
  const problems = library.problems.filter((problem) => problem.skill === skill.id && !problem.dismissed);
  return (problems.length > 0 || notes.length > 0) && html`<${Panel} title="To look at">
    <ul class="divided">
      ${problems.map((problem) => html`<${Problem} hideLink problem=${problem} />`)}
      ${notes.map(({ rule, message, remedy, agents, line }) => html`
        <${Need} tone=${agents.length ? "warn" : undefined} word=${rule} text="${line ? `Line ${line}: ` : ""}${message}" hint=${remedy}>
          <${Button} small kind="plain" aria-label="Dismiss ${rule}" onClick=${() => dismiss({ code: rule, name: skill.name })}>Dismiss<//>
        <//>`)}
    </ul>
  <//>`;
}

function afterAction(name, result) {
  if (!["delete", "adopt", "resolve", "rename"].includes(name)) return;
  if (result.skill && name !== "delete") go(skillAddress(result.skill));
  else goBackTo("skills");
}

function PresentSkill({ skill, library, query }) {
  const answer = useRead("skill", { id: skill.id });
  const tab = Object.hasOwn(TABS, query.tab) ? query.tab : "text";
  const why = stateSentence(skill);
  useTitle(skill.name);
  return html`
    <div class="stack">
      <a class="back" ...${linkBackTo("skills")}>All skills</a>
      <div class="heading">
        <div class="row"><h1 tabindex="-1">${skill.name}</h1><${StateBadge} skill=${skill} /></div>
        <div class="row">
          ${skill.root && !skill.plugin && html`<${EditLink} id=${skill.id} />`}
          <${ActionButtons} skill=${skill} library=${library} names=${Object.keys(ACTIONS)} onDone=${afterAction} />
        </div>
      </div>
      <p class="lead">${skill.description}</p>
      ${why && html`<${Notice}>${why}<//>`}
    </div>
    <div class="columns">
      <div class="stack loose">
        <${Findings} skill=${skill} library=${library} notes=${answer.data?.notes} />
        <div class="stack">
          <${Tabs} skill=${skill} details=${answer.data} current=${tab} />
          <${Answer} of=${answer}>${(details) => html`<${TABS[tab].component} skill=${skill} details=${details} query=${query} />`}<//>
        </div>
      </div>
      <${About} skill=${skill} library=${library} details=${answer.data} />
    </div>`;
}

function EditLink({ id }) {
  const draft = draftOf(useLibrary(), `edit/${id}`);
  return html`<a class="button primary" href=${addressOf("edit", id, { draft })}>${draft ? "Edit your draft" : "Edit"}</a>`;
}

export function Skill({ id, query }) {
  const library = useLibrary();
  const skill = library.byId.get(id);
  if (skill) return html`<${PresentSkill} skill=${skill} library=${library} query=${query} />`;
  return html`
    <a class="back" ...${linkBackTo("skills")}>All skills</a>
    <${Heading} title="No skill is here" about="There is none at ${id}. It may have been moved or deleted." />
    <${History} skill=${{ id }} query=${query} />`;
}
