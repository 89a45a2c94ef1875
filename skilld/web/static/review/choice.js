// The controls for one skill's place, with its suggestion and its earlier choice.

import { Button, Checkbox, Field, Notice } from "../shared/controls.js";
import { html, useRef, useState } from "../shared/preact.js";
import { DECISIONS, formatList, say } from "./audit.js";
import { describe, Segments } from "./controls.js";
import { ProjectPicker } from "./projects.js";
import { edit, isCritical, stored, storedRow, waitingChange } from "./review.js";

const OPTIONS = DECISIONS.map((decision) => [decision, say(`place.${decision}`)]);
const firstFilled = (...lists) => lists.find((list) => list.length > 0) ?? [];

// Returns what the controls show. The words and the projects are there whichever place is chosen, so they stay.
function formOf(skill) {
  const waiting = waitingChange("draft", skill.id);
  if (waiting) return { ...waiting, projects: waiting.projects.split("\n").filter(Boolean) };
  const row = storedRow(skill.id);
  const { present, usedIn } = skill.advice;
  const words = row.decision === "trigger" ? row.triggerTerms : firstFilled(row.lastTriggerTerms, present.triggerTerms, skill.triggerTerms);
  return {
    decision: row.decision,
    text: formatList(words),
    projects: row.decision === "project" ? row.projects : firstFilled(row.lastProjects, present.projects, usedIn),
    confirmed: row.rareCriticalConfirmed,
  };
}

function Suggestion({ skill, isUndecided, onAccept }) {
  const { suggestion, present, suggestedChange, why } = skill.advice;
  if (suggestion.decision === "undecided") return html`<p class="hint">${say("row.no-suggestion")} ${why}</p>`;
  if (isCritical(skill.id) && suggestion.decision !== present.decision && suggestion.decision !== "global") {
    return html`<p class="hint">${say("row.no-suggestion")} ${say("why.critical")}</p>`;
  }
  const text = say(`row.suggested.${suggestion.decision}`, { projects: formatList(suggestion.projects), change: suggestedChange });
  const stays = suggestion.decision === present.decision && String(suggestion.projects) === String(present.projects);
  return html`<p class="small-text suggestion">
    <b>${stays ? say("row.suggested-stay") : text}</b> ${why}${" "}
    ${isUndecided && html`<${Button} small aria-label=${say("row.accept-for", { name: skill.name })} onClick=${onAccept}>${say("row.accept")}<//>`}
  </p>`;
}

function EarlierChoice({ choice, onChoose }) {
  return html`<${Notice} tone="warn">
    <div class="row">
      <p>${choice ? say(`row.earlier.${choice.cause}`, { choice: describe(choice) }) : say("row.earlier.unknown")}</p>
      ${choice && html`<${Button} small onClick=${onChoose}>${say("row.choose-again")}<//>`}
    </div>
  <//>`;
}

function Effect({ effect }) {
  if (!effect || effect.before === effect.after) return null;
  return html`<span class="small-text effect ${effect.after < effect.before ? "good" : "warn"}">${say("row.effect", effect)}</span>`;
}

export function ChoiceForm({ skill }) {
  const holder = useRef();
  // The server stores a list of words. Until the user leaves the field, it must show the text as it was typed.
  const [typed, setTyped] = useState(null);
  const form = formOf(skill);
  const row = storedRow(skill.id);
  const fault = row.decision === form.decision ? stored.faults[skill.id] : null;
  const faultText = fault && `${fault.message} ${fault.remedy}`;
  const leavesGlobal = !["undecided", "global"].includes(form.decision);
  const isFieldsFault = fault && ["project", "trigger"].includes(form.decision) && !["unconfirmed", "copies-differ"].includes(fault.cause);

  function change(fields, options) {
    const { decision, text, projects, confirmed } = { ...formOf(skill), ...fields };
    edit({ kind: "draft", id: skill.id, decision, text, projects: projects.join("\n"), confirmed }, options);
  }

  // The button that was pressed goes away, so the focus moves to the place that it chose.
  function take({ decision, projects, triggerTerms }, ownWords = []) {
    const words = firstFilled(ownWords, triggerTerms);
    change({ decision, confirmed: false, ...(projects.length > 0 && { projects }), ...(words.length > 0 && { text: formatList(words) }) });
    holder.current.querySelector(`.place-${decision} input`).focus();
  }

  function typeWords(event) {
    setTyped(event.target.value);
    change({ text: event.target.value }, { typing: true });
  }

  const isUndecided = form.decision === "undecided";
  return html`<div class="stack choice-form" ref=${holder}>
    <${Suggestion} skill=${skill} isUndecided=${isUndecided} onAccept=${() => take(skill.advice.suggestion, row.lastTriggerTerms)} />
    ${row.needsReview && isUndecided && html`<${EarlierChoice} choice=${row.earlierChoice} onChoose=${() => take(row.earlierChoice)} />`}
    <div class="row">
      <${Segments}
        label=${say("row.place-of", { name: skill.name })}
        options=${OPTIONS}
        value=${form.decision}
        onChange=${(decision) => change({ decision, confirmed: false })}
      />
      <${Effect} effect=${row.decision === form.decision && !fault && stored.effects[skill.id]} />
    </div>
    ${form.decision === "trigger" && html`<${Field}
      label=${say("row.words")}
      hint=${!isFieldsFault && say("row.words-hint")}
      error=${isFieldsFault && faultText}
      maxlength="400"
      autocomplete="off"
      value=${typed ?? form.text}
      onInput=${typeWords}
      onBlur=${() => setTyped(null)}
    />`}
    ${form.decision === "project" && html`<${ProjectPicker}
      projects=${form.projects}
      refused=${fault?.project}
      error=${isFieldsFault && faultText}
      onChange=${(projects) => change({ projects })}
    />`}
    ${leavesGlobal && isCritical(skill.id) && html`<${Checkbox}
      label=${say("row.confirm")}
      checked=${form.confirmed}
      onChange=${(confirmed) => change({ confirmed })}
    />`}
    ${fault && !isFieldsFault && html`<p class="hint bad" role="alert">${faultText}</p>`}
  </div>`;
}
