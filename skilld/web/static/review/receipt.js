// Sums up the receipt of the last apply. It is open from the start if something went wrong.

import { Badge, Notice } from "../shared/controls.js";
import { html } from "../shared/preact.js";
import { audit, formatDate, formatList, formatNumber, say } from "./audit.js";

const TONES = { done: "good", rolledBack: "bad", notVerified: "warn" };
const { receipt } = audit;

// Names the steps, with one line for each place and reason.
function Steps({ outcome }) {
  const heading = (step) => say(step.decision ? `place.${step.decision}` : `plugins.${step.state}`);
  const groups = Map.groupBy(receipt[outcome], (step) => `${heading(step)} ${step.reason}`);
  return html`<div class="small-text">
    <h3>${say(`receipt.${outcome}`)}</h3>
    ${[...groups.values()].map(
      (steps) => html`<p>
        ${heading(steps[0])}: ${formatList(steps.map((step) => step.name))}
        ${steps[0].reason && html` <span class="quiet">(${steps[0].reason})</span>`}
      </p>`,
    )}
  </div>`;
}

export function Receipt() {
  if (!receipt) return null;
  const outcomes = Object.keys(TONES).filter((outcome) => receipt[outcome].length > 0);
  return html`<details id="receipt" class="card" open=${!receipt.finished || receipt.rolledBack.length > 0}>
    <summary>
      <h2>${say("receipt.title", { date: formatDate(receipt.at) })}</h2>
      ${outcomes.map((outcome) => html` <${Badge} tone=${TONES[outcome]}>${say(`receipt.${outcome}`)}: ${formatNumber(receipt[outcome].length)}<//>`)}
    </summary>
    <div class="stack">
      ${!receipt.finished && html`<${Notice} tone="warn">${say("receipt.unfinished", { id: receipt.planId })}<//>`}
      ${audit.receiptTokens && html`<p>${audit.receiptTokens}</p>`}
      ${outcomes.map((outcome) => html`<${Steps} outcome=${outcome} />`)}
      ${receipt.settingsChangedMeanwhile && html`<${Notice} tone="warn">${say("apply.meanwhile")}<//>`}
      <p class="hint">${say("plan.backup", { path: audit.receiptBackup })}</p>
    </div>
  </details>`;
}
