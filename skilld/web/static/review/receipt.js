// Sums up the receipt of the last apply. What went wrong comes first, and then the receipt is open from the start.

import { Badge, Notice } from "../shared/controls.js";
import { html } from "../shared/preact.js";
import { audit, formatDate, formatList, formatNumber, say } from "./audit.js";

const TONES = { done: "good", rolledBack: "bad", notVerified: "warn" };
const NAMES_SHOWN = 6;

// A long list is folded behind its first names.
function Names({ names }) {
  if (names.length <= NAMES_SHOWN + 1) return formatList(names);
  return html`${formatList(names.slice(0, NAMES_SHOWN))}
    <details>
      <summary class="quiet">${say("bulk.others", { count: names.length - NAMES_SHOWN })}</summary>
      ${formatList(names.slice(NAMES_SHOWN))}
    </details>`;
}

// Names the steps, with one line for each place.
function Steps({ steps }) {
  const groups = Map.groupBy(steps, (step) => say(step.decision ? `place.${step.decision}` : `receipt.plugin-${step.state}`));
  return html`<dl class="steps">
    ${[...groups].map(
      ([heading, each]) => html`<div class="place-${each[0].decision ?? "undecided"}">
        <dt>${heading} <b>${formatNumber(each.length)}</b></dt>
        <dd><${Names} names=${each.map((step) => step.name)} /></dd>
      </div>`,
    )}
  </dl>`;
}

// It has no role of an alert, because it tells of the past.
const Failure = ({ outcome, message, remedy, steps }) => html`
  <${Notice} tone=${TONES[outcome]} title=${say(`receipt.${outcome}`)} role="group" aria-label=${say(`receipt.${outcome}`)}>
    <div class="stack">
      <p><b>${message}</b> ${remedy}</p>
      <${Steps} steps=${steps} />
    </div>
  <//>`;

const Command = ({ text, command }) => html`<p class="hint">${text} <code>${command}</code></p>`;

export function Receipt() {
  const { receipt } = audit;
  if (!receipt) return null;
  const outcomes = Object.keys(TONES).filter((outcome) => receipt[outcome].length > 0);
  const isRunning = !receipt.finished && audit.applying.includes(receipt.planId);
  const wasStopped = !receipt.finished && !isRunning;
  const hasRolledBack = receipt.rolledBack.length > 0;
  const hasUnswitchedPlugin = receipt.notVerified.some((step) => step.state);
  return html`<details id="receipt" class="card" open=${wasStopped || hasRolledBack || hasUnswitchedPlugin}>
    <summary>
      <h2>${say("receipt.title", { date: formatDate(receipt.at) })}</h2>
      ${isRunning && html` <${Badge}>${say("receipt.running")}<//>`}
      ${outcomes.map((outcome) => html` <${Badge} tone=${TONES[outcome]}>${say(`receipt.count.${outcome}`, { count: receipt[outcome].length })}<//>`)}
    </summary>
    <div class="stack">
      ${wasStopped && html`<${Notice} tone="warn">${say("receipt.unfinished", { id: receipt.planId })}<//>`}
      ${receipt.failures.map((failure) => html`<${Failure} ...${failure} />`)}
      ${hasRolledBack && html`<${Command} text=${say("receipt.try-again")} command=${audit.commands.plan} />`}
      ${receipt.settingsChangedMeanwhile && html`<${Notice} tone="warn">${say("apply.meanwhile")}<//>`}
      ${receipt.done.length > 0 && html`<h3>${say("receipt.done")}</h3><${Steps} steps=${receipt.done} />`}
      ${receipt.tokens && html`<p>${receipt.tokens}</p>`}
      <div>
        ${receipt.hasMovedASkill && html`<${Command} text=${say("receipt.way-back")} command=${audit.commands.restore} />`}
        <p class="hint">${say("plan.backup", { path: receipt.backup })}</p>
      </div>
    </div>
  </details>`;
}
