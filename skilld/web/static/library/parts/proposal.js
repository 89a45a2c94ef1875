// The two dialogs before a change: which copy stays, and what will happen.

import { Button, Notice } from "../../shared/controls.js";
import { ask, Dialog } from "../../shared/dialog.js";
import { html, useState } from "../../shared/preact.js";
import { plural } from "../wording.js";
import { Diff } from "./diff.js";
import { Fold, Steps, Time, useFirst } from "./layout.js";

// The question, in which * stands for the skills, and the text of its yes.
const WORDING = {
  add: ["Add *?", "Add"],
  edit: ["Save this change to *?", "Save"],
  delete: ["Delete *?", "Delete"],
  rename: ["Rename it to *?", "Rename"],
  move: ["Move *?", "Move"],
  adopt: ["Adopt * into your library?", "Adopt"],
  resolve: ["Settle the copies of *?", "Settle"],
  restore: ["Restore *?", "Restore"],
  install: ["Install *?", "Install"],
  update: ["Update *?", "Update"],
  pin: ["Pin *?", "Pin"],
  unpin: ["Unpin *?", "Unpin"],
  undo: ["Take this back?", "Undo"],
  sync: ["Fix the links now?", "Fix them"],
  "slim fit": ["Put * on demand?", "Put on demand"],
  "suggest-on": ["Switch suggestions on?", "Switch on"],
  "suggest-off": ["Switch suggestions off?", "Switch off"],
  service: ["Start the daemon?", "Start"],
  "follow-lock": ["Make the library match its lock file?", "Go ahead"],
  connect: ["Wire this checkout again?", "Wire it"],
  disconnect: ["Disconnect this checkout?", "Disconnect"],
  "forget-project": ["Forget this project?", "Forget it"],
};

// An indented line is a detail of the line before it. Minor lines are folded under the detail before them.
function stepsOf(lines) {
  const steps = [];
  for (const { text, is_minor: isMinor } of lines) {
    const details = steps.at(-1)?.details;
    if (isMinor && details?.length) details.at(-1).folded.push(text.trim());
    else if (text.startsWith(" ") && details) details.push({ text: text.trim(), folded: [] });
    else steps.push({ headline: text, details: [] });
  }
  return steps;
}

function Details({ details }) {
  const [shown, more] = useFirst(details, 12);
  const list = (lines) => html`<ul>${lines.map((line) => html`<li class="mono">${line}</li>`)}</ul>`;
  return html`<ul class="plan-details">
    ${shown.map(({ text, folded }) => html`<li>${folded.length ? html`<${Fold} summary=${text}>${() => list(folded)}<//>` : text}</li>`)}
  </ul>${more}`;
}

function Plan({ lines }) {
  const [steps, more] = useFirst(stepsOf(lines), 25);
  return html`<ul class="plan">
    ${steps.map(({ headline, details }) => html`<li>
      <p>${headline}</p>
      ${details.length > 0 && html`<${Details} details=${details} />`}
    </li>`)}
  </ul>${more}`;
}

function ListNotice({ tone, title, items }) {
  const [shown, more] = useFirst(items, 5);
  if (!items.length) return null;
  return html`<${Notice} tone=${tone} title=${title}><ul class="spaced">${shown.map((item) => html`<li>${item}</li>`)}</ul>${more}<//>`;
}

const graveText = ({ skill, fact, path, line, detail }) => html`<b>${skill}</b> ${fact}, at ${path}:${line}: <code>${detail}</code>`;

const skippedText = ({ name, steps }) => html`<b>${name}</b>: <${Steps} steps=${steps} />`;

// Resolves to whether the user agrees.
export function showProposal(proposal) {
  const [question, yes] = WORDING[proposal.kind];
  const skills = proposal.names.length === 1 ? proposal.names[0] : plural(proposal.names.length, "skill");
  const needsCare = proposal.warnings.length > 0 || proposal.grave.length > 0;
  const button = html`<${Button} type="submit" kind=${needsCare || proposal.kind === "delete" ? "danger" : "primary"}>
    ${needsCare ? `${yes} anyway` : yes}
  <//>`;
  return ask((close) => html`<${Dialog}
    wide=${proposal.diff.length > 0 || proposal.plan.length + proposal.skipped.length > 4}
    title=${proposal.id ? question.replace("*", () => skills) : "Nothing will change"}
    cancel=${proposal.id ? undefined : "Close"}
    buttons=${proposal.id && button}
    onClose=${() => close(false)}
    onSubmit=${() => close(Boolean(proposal.id))}
  >
    <${ListNotice} tone="warn" title="Before you go on" items=${proposal.warnings} />
    <${ListNotice} tone="bad" title="Take care" items=${proposal.grave.map(graveText)} />
    <${ListNotice} tone="warn" title="Left as it is" items=${proposal.skipped.map(skippedText)} />
    <${Plan} lines=${proposal.plan} />
    ${proposal.is_final && html`<p class="hint">Undo cannot take this back.</p>`}
    <${ListNotice} tone="info" title="Notes" items=${proposal.notes} />
    ${proposal.kind === "resolve" && proposal.diff.length > 0 && html`<p class="hint">How the copy differs from your library's skill:</p>`}
    <${Diff} lines=${proposal.diff} />
  <//>`);
}

function CopyChoice({ name, copies, diff, chosen, onChoose }) {
  const newest = Math.max(...copies.map((copy) => copy.changed));
  return html`<fieldset class="stack">
    <legend>${name} has ${plural(copies.length, "different copy", "different copies")}</legend>
    ${copies.map(({ path, label, changed }) => html`<label class="option">
      <input type="radio" name="copy of ${name}" checked=${chosen === path} onChange=${() => onChoose(path)} />
      <span><span class="mono">${label}</span><small>Changed <${Time} at=${changed} />${changed === newest && ", the newest"}</small></span>
    </label>`)}
    <p class="hint">How the others differ from the first:</p>
    <${Diff} lines=${diff} />
  </fieldset>`;
}

function CopyDialog({ proposal, preferredCopy, close }) {
  const [chosen, setChosen] = useState(() => new Map(
    proposal.differing.flatMap(({ name, copies }) => copies.filter(({ paths }) => paths.includes(preferredCopy)).map(({ path }) => [name, path])),
  ));
  const canGoOn = chosen.size > 0 || Boolean(proposal.id);
  return html`<${Dialog}
    wide
    title="Which copy stays?"
    buttons=${html`<${Button} type="submit" kind="primary" disabled=${!canGoOn}>Continue<//>`}
    onClose=${() => close(null)}
    onSubmit=${() => close(Object.fromEntries(chosen))}
  >
    <p class="quiet">Nothing is merged. You see what goes to the trash before anything changes. A skill without a choice stays as it is.</p>
    ${proposal.differing.map((each) => html`<${CopyChoice}
      ...${each}
      chosen=${chosen.get(each.name)}
      onChoose=${(path) => setChosen(new Map(chosen).set(each.name, path))}
    />`)}
  <//>`;
}

// Resolves to the chosen path by each skill's name, or to null.
export const chooseCopies = (proposal, preferredCopy) =>
  ask((close) => html`<${CopyDialog} proposal=${proposal} preferredCopy=${preferredCopy} close=${close} />`);
