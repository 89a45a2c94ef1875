// Changes many skills at once: to one place, or to their suggestions. Each asks first, and can be undone.

import { Button, Checkbox, Notice } from "../shared/controls.js";
import { confirm, Dialog } from "../shared/dialog.js";
import { html, useEffect, useRef, useState } from "../shared/preact.js";
import { formatList, formatNumber, PLACES, say } from "./audit.js";
import { ProjectPicker } from "./projects.js";
import { changeAll, decisionOf, explain, isCritical, stored } from "./review.js";

const NAMES_SHOWN = 30;

// Resolves to an outcome: { text, skipped, count } if the server took the change, or else { error }.
async function run(change, textKey) {
  try {
    const { count, skipped } = await changeAll(change);
    return { text: say(textKey, { count }), skipped, count };
  } catch (error) {
    return { error: explain(error) };
  }
}

// Names the skills that could not be set, with one line for each reason.
function Skipped({ skipped }) {
  return [...Map.groupBy(skipped, ({ message, remedy }) => `${message} ${remedy}`)].map(([reason, refusals]) => {
    const names = refusals.slice(0, NAMES_SHOWN).map(({ name }) => name);
    if (refusals.length > NAMES_SHOWN) names.push(say("bulk.others", { count: refusals.length - NAMES_SHOWN }));
    return html`<p><b>${say("bulk.skipped", { names: formatList(names) })}</b> ${reason}</p>`;
  });
}

export function BulkOutcome({ outcome, onDone }) {
  const holder = useRef();
  // The button that was pressed may be gone by now, so the keyboard's focus comes here.
  useEffect(() => {
    if (outcome) holder.current.focus();
  }, [outcome]);
  if (!outcome && !stored.undoable) return null;

  const undo = async () => onDone(await run({ kind: "undo" }, "bulk.undone"));
  const skipped = outcome?.skipped ?? [];
  const tone = outcome?.error ? "bad" : skipped.length > 0 ? "warn" : outcome ? "good" : "plain";
  return html`<div id="outcome" ref=${holder} tabindex="-1">
    <${Notice} tone=${tone}>
      <div class="row">
        <p>${outcome?.error ?? outcome?.text ?? say("bulk.earlier", { count: stored.undoable })}</p>
        ${stored.undoable > 0 && outcome?.count !== 0 && html`<span class="push"><${Button} small onClick=${undo}>${say("bulk.undo")}<//></span>`}
      </div>
      <${Skipped} skipped=${skipped} />
    <//>
  </div>`;
}

export function SuggestionOffer({ onDone }) {
  const count = stored.openSuggestions.length;
  if (count === 0) return null;

  async function accept() {
    const countOf = (place) => stored.openSuggestions.filter((each) => each === place).length;
    const body = html`
      <dl class="tally">
        ${PLACES.map((place) => html`<div class="place-${place}"><dt>${say(`place.${place}`)}</dt><dd>${formatNumber(countOf(place))}</dd></div>`)}
      </dl>
      <div class="small-text"><b>${say("cost.title")}</b>${stored.ifAccepted.map((line) => html`<p>${line}</p>`)}</div>
      <p class="hint">${say("accept.kept")}</p>
    `;
    if (await confirm({ title: say("accept.ask", { count }), body, yes: say("accept.yes") })) {
      onDone(await run({ kind: "accept" }, "bulk.done"));
    }
  }

  return html`<div class="notice info offer">
    <div><strong>${say("accept.title", { count })}</strong><p class="small-text">${say("accept.basis")}</p></div>
    <${Button} onClick=${accept}>${say("accept.open")}<//>
  </div>`;
}

function BulkDialog({ skills, onDone, onClose }) {
  const [decision, setDecision] = useState(null);
  const [projects, setProjects] = useState([]);
  const [replaces, setReplaces] = useState(false);
  const [isBusy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState(null);
  const movable = skills.filter((skill) => !isCritical(skill.id));
  const undecided = movable.filter((skill) => decisionOf(skill.id) === "undecided");
  const decidedCount = movable.length - undecided.length;
  const affected = replaces ? movable : decision === "undecided" ? [] : undecided;
  const dearerCount = affected.filter((skill) => skill.shellStartupTokens > skill.currentStartupTokens).length;

  async function submit() {
    setBusy(true);
    const id = skills.map((skill) => skill.id).join(" ");
    const outcome = await run({ kind: "many", id, decision, projects: projects.join("\n"), keepDecided: !replaces }, "bulk.done");
    setBusy(false);
    if (outcome.count > 0) onDone(outcome);
    else setRefusal(outcome);
  }

  const canSubmit = decision !== null && affected.length > 0;
  const button = html`<${Button} type="submit" kind=${replaces ? "danger" : "primary"} disabled=${!canSubmit} busy=${isBusy}>
    ${say("bulk.yes", { count: affected.length })}
  <//>`;
  return html`<${Dialog} title=${say("bulk.title", { count: skills.length })} buttons=${button} onClose=${onClose} onSubmit=${submit}>
    <fieldset class="stack bulk-places">
      <legend class="unseen">${say("bulk.place")}</legend>
      ${[...PLACES, "undecided"].map(
        (place) => html`<label class="choice">
          <input type="radio" name="bulk-place" checked=${decision === place} onChange=${() => setDecision(place)} />
          <span><b>${say(`place.${place}`)}</b> <span class="hint">${say(`meaning.${place}`)}</span></span>
        </label>`,
      )}
    </fieldset>
    ${decision === "project" && html`<${ProjectPicker} projects=${projects} onChange=${setProjects} />`}
    ${decision === "trigger" && html`<p class="small-text">
      ${say("bulk.words")} ${dearerCount > 0 && html`<span class="warn">${say("bulk.dearer", { count: dearerCount })}</span>`}
    </p>`}
    ${decidedCount > 0 && html`<${Checkbox} label=${say("bulk.replace", { count: decidedCount })} checked=${replaces} onChange=${setReplaces} />`}
    <p class="hint">${say("bulk.note")}</p>
    ${refusal && html`<${Notice} tone="bad">${refusal.error ?? refusal.text}<${Skipped} skipped=${refusal.skipped ?? []} /><//>`}
  <//>`;
}

export function BulkButton({ skills, onDone, ...rest }) {
  const [chosen, setChosen] = useState(null); // the skills that the open dialog is about

  function finish(outcome) {
    setChosen(null);
    onDone(outcome);
  }

  return html`
    ${skills.length > 0 && html`<${Button} small onClick=${() => setChosen(skills)} ...${rest}>${say("bulk.open", { count: skills.length })}<//>`}
    ${chosen && html`<${BulkDialog} skills=${chosen} onDone=${finish} onClose=${() => setChosen(null)} />`}
  `;
}
