// The panel that stays in view: the tokens before and after the choices, and the state of the review.

import { StackedBars } from "../shared/chart.js";
import { Badge, Button, Notice, Select } from "../shared/controls.js";
import { html, useLayoutEffect, useRef, useState } from "../shared/preact.js";
import { audit, DECISIONS, formatNumber, say } from "./audit.js";
import { changeAll, decisionOf, explain, progress, stored } from "./review.js";

const SERIES = Object.entries({ entries: "green", shells: "amber", managed: "grey" }).map(([key, colour]) => ({
  key,
  colour,
  label: say(`summary.${key}`),
}));

const sum = (cost) => cost.entries + cost.shells + cost.managed;

// The server groups the agents that have the same figures, and puts the group that pays most first.
// Until the user picks one, the chart shows the first group that the choices make a difference to.
function Totals() {
  const [agent, setAgent] = useState(null);
  const total =
    stored.totals.find(({ agents }) => agents.includes(agent)) ??
    stored.totals.find(({ before, after }) => sum(before) !== sum(after)) ??
    stored.totals[0];
  if (!total) return html`<p class="quiet">${say("summary.nothing")}</p>`;

  const [before, after] = [sum(total.before), sum(total.after)];
  const options = stored.totals.map(({ agents }) => [agents[0], agents.join(", ")]);
  const rows = [
    { label: say("summary.now"), values: total.before },
    { label: say("summary.after"), values: total.after },
  ];
  return html`
    ${options.length > 1
      ? html`<${Select} label=${say("summary.agent")} hideLabel value=${total.agents[0]} options=${options} onChange=${setAgent} />`
      : html`<p class="quiet small-text">${options[0][1]}</p>`}
    <p id="total" class="row">
      <b>${formatNumber(after)}</b>
      ${after !== before && html`<${Badge} tone=${after < before ? "good" : "warn"}>${total.change}<//>`}
    </p>
    <${StackedBars} label=${say("summary.title")} series=${SERIES} rows=${rows} />
    <p class="hint">${say("summary.note")}</p>
  `;
}

function Tally() {
  const decisions = stored.review.decisions.map((row) => decisionOf(row.skillId));
  return html`<dl id="tally" class="tally">
    ${DECISIONS.map(
      (decision) => html`<div class="place-${decision}">
        <dt>${say(`place.${decision}`)}</dt>
        <dd>${formatNumber(decisions.filter((each) => each === decision).length)}</dd>
      </div>`,
    )}
  </dl>`;
}

function SaveState({ unsaved, faults, isSaving }) {
  const text = unsaved ? say("summary.unsaved", { count: unsaved }) : say(isSaving ? "summary.saving" : "summary.saved");
  return html`<p role="status" class="small-text save-state">
    <span id="saved" class=${unsaved ? "bad" : "quiet"}>${text}</span>
    ${faults > 0 && html`<span class="bad">${say("summary.faults", { count: faults })}</span>`}
  </p>`;
}

function NextStep() {
  if (!stored.hasAnythingToApply) return html`<${Notice} tone="good">${say("plan.nothing")}<//>`;
  if (stored.applyCommand) return html`<${Notice} tone="good">${say("summary.apply")} <code>${stored.applyCommand}</code><//>`;
  return html`<${Notice} tone="good">${say("summary.next")} <code>${audit.commands.plan}</code><//>`;
}

export function Summary({ onShowProblems }) {
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState(null);
  const [completions, setCompletions] = useState(0);
  const nextStep = useRef();
  const state = progress();
  // The next step takes the place of the button that was pressed, and so it takes the focus too.
  useLayoutEffect(() => {
    if (completions > 0) nextStep.current?.focus();
  }, [completions]);

  async function complete() {
    setBusy(true);
    setFailure(null);
    try {
      await changeAll({ kind: "complete" });
      setCompletions(completions + 1);
    } catch (error) {
      const { faults, unsaved } = progress();
      const isAboutRows = unsaved > 0 || (faults > 0 && error.kind === "refused");
      setFailure({ text: isAboutRows ? say("summary.fix-first") : explain(error), isAboutRows });
    }
    setBusy(false);
  }

  const hasProblems = state.faults + state.unsaved > 0;
  const showsFailure = failure && (hasProblems || !failure.isAboutRows);
  return html`<div class="summary stack">
    <section class="card stack" aria-labelledby="totals-title">
      <h2 id="totals-title">${say("summary.title")}</h2>
      <${Totals} />
    </section>
    <section class="card stack" aria-labelledby="progress-title">
      <div class="row">
        <h2 id="progress-title">${say("summary.progress")}</h2>
        <span class="push" role="status">
          <${Badge} id="status" tone=${state.isComplete && "good"}>${say(state.isComplete ? "summary.complete" : "summary.draft")}<//>
        </span>
      </div>
      <${Tally} />
      ${state.isComplete
        ? html`<div id="next-step" ref=${nextStep} tabindex="-1"><${NextStep} /></div>`
        : html`<p class="hint">${say("summary.undecided")}</p>
            <${Button} kind="primary" busy=${isBusy} onClick=${complete}>${say("summary.finish")}<//>`}
      <${SaveState} ...${state} />
      ${showsFailure && html`<${Notice} tone="bad" title=${say("summary.not-completed")}>${failure.text}<//>`}
      ${hasProblems && html`<${Button} onClick=${onShowProblems}>${say("summary.show-problems")}<//>`}
    </section>
  </div>`;
}
