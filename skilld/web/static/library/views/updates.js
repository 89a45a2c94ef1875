// Asks the sources of the installed skills what has changed, and shows what each update gains and how it merges.

import { get, post } from "../../shared/api.js";
import { Badge, Button, Empty, Field, Notice } from "../../shared/controls.js";
import { html, useState } from "../../shared/preact.js";
import { toast } from "../../shared/toast.js";
import { confirmDiscarding, useDraft } from "../drafts.js";
import { refresh, useLibrary } from "../library.js";
import { Capabilities } from "../parts/capabilities.js";
import { Diff } from "../parts/diff.js";
import { Heading, Panel, Steps, Time, useFieldError } from "../parts/layout.js";
import { Offers } from "../parts/offers.js";
import { Need } from "../parts/problems.js";
import { byName, perform } from "../perform.js";
import { skillAddress, useKept } from "../router.js";
import { number, plural, someOf } from "../wording.js";

let lastReport = null; // it outlasts the view, because a check asks the network

// A draft has the text of each file by its name, and under the empty name the stamp of the merge that it is for.
function Conflict({ skill: { folder, conflict }, update }) {
  const [draft, setDraft] = useDraft(`updates/${folder}`);
  const { "": stamp, ...texts } = draft ?? {};
  const [errorAt, setError] = useFieldError(({ subject }) => (Object.hasOwn(texts, subject) ? subject : Object.keys(texts).at(-1)));

  async function submit(event) {
    event.preventDefault();
    setError(null);
    if (await update({ resolved: texts, stamp }, { onError: setError })) setDraft(null);
  }

  if (draft === undefined) return null;
  if (draft) {
    return html`<form class="stack" onSubmit=${submit}>
      ${stamp !== conflict.stamp && html`<${Notice} tone="warn">The skill or its source has changed since you began. Copy what you need, and begin again.<//>`}
      ${Object.entries(texts).map(([name, text]) => html`<${Field} key=${name} as="textarea" class="editor" label=${name} spellcheck=${false} error=${errorAt(name)}
        hint="Between <<<<<<< and >>>>>>>, keep the lines that you want, and remove the markers."
        value=${text} onInput=${(event) => setDraft({ ...draft, [name]: event.target.value })} />`)}
      <div class="row"><${Button} type="submit" kind="primary">Review the merge<//><${Button} onClick=${async () => (await confirmDiscarding()) && setDraft(null)}>Throw away the draft<//></div>
    </form>`;
  }
  return html`
    <p>${conflict.text} All other changes are merged either way.</p>
    ${conflict.diff.length > 0 && html`<p class="hint">Your lines are marked with −, and the new lines with +.</p>`}
    <${Diff} lines=${conflict.diff} />
    <div class="row">
      <${Button} small onClick=${() => update({ winner: "mine" })}>${conflict.is_of_lines ? "Keep my lines" : "Keep mine"}<//>
      <${Button} small onClick=${() => update({ winner: "theirs" })}>${conflict.is_of_lines ? "Take the new lines" : "Follow the new version"}<//>
      ${!Object.values(conflict.files).includes(null) && html`
        <${Button} small onClick=${() => setDraft({ "": conflict.stamp, ...conflict.files })}>Merge by hand<//>`}
    </div>`;
}

function Update({ skill, update }) {
  const { name, id, source, change, gains, conflict, modified } = skill;
  const updateThis = (more, options) => update([skill], more, options);
  return html`<li class="card stack">
    <div class="split">
      <div class="row">
        <h2>${id ? html`<a href=${skillAddress(id)}>${name}</a>` : name}</h2>
        ${conflict ? html`<${Badge} tone="warn">conflict<//>` : modified && html`<${Badge} tone="info">has your edits<//>`}
        <span class="mono quiet">${source}</span>
      </div>
      ${!conflict && html`<${Button} small aria-label="Review the update: ${name}" onClick=${() => updateThis()}>Review the update<//>`}
    </div>
    ${change && html`<p>${change}</p>`}
    ${gains.length
      ? html`<${Notice} role="group" tone=${gains.some((gain) => gain.grave) ? "bad" : "info"} title="What it gains"><${Capabilities} items=${gains} /><//>`
      : html`<p class="quiet small-text">It gains no script, host or other capability.</p>`}
    ${conflict && html`<${Conflict} skill=${skill} update=${updateThis} />`}
  </li>`;
}

function whyStuck({ name, state, source, reason }) {
  const steps = state === "removed" ? [{ text: `${source} no longer has it. It stays here until you choose.` }] : reason;
  return html`<b>${name}</b>: <${Steps} steps=${steps} />`;
}

function Stuck({ skills, act }) {
  const wordFor = ({ state }) => (["removed", "unreachable"].includes(state) ? state : "skipped");
  return skills.length > 0 && html`<${Panel} title="Not updated">
    <ul class="divided">
      ${skills.map((skill) => html`<${Need} tone="warn" word=${wordFor(skill)} text=${whyStuck(skill)}>
        ${skill.state === "removed" && html`
          <${Button} small onClick=${() => act([skill], { action: "update", pin: true, names: byName(skill.folder) })}>Keep it, pinned<//>
          <${Button} small onClick=${() => act([skill], { action: "delete", names: byName(skill.name) })}>Delete it<//>`}
      <//>`)}
    </ul>
  <//>`;
}

// They stay new, also for later checks, until the user has opened their list.
function NewInSource({ upstream, offers, seen }) {
  const [isOpen, setOpen] = useKept(`${upstream} open`, false);
  function look() {
    setOpen(!isOpen);
    if (!isOpen) post("seen", { seen: { [upstream]: seen } }).catch((error) => toast(`They will be shown as new again. ${error.message}`, { tone: "bad" }));
  }
  return html`<li class="stack">
    <div class="split">
      <p><span class="mono">${offers[0].where}</span> has gained ${someOf(offers.map((offer) => offer.name), 8)}.</p>
      <${Button} small aria-expanded=${isOpen} onClick=${look}>${isOpen ? "Hide them" : "Look at them"}<//>
    </div>
    ${isOpen && html`<${Offers} results=${offers} list=${upstream} />`}
  </li>`;
}

function NewSkills({ offers, seen }) {
  return offers.length > 0 && html`<${Panel} title="New in your sources">
    <ul class="divided">
      ${[...Map.groupBy(offers, (offer) => offer.upstream)].map(([upstream, each]) => html`
        <${NewInSource} key=${upstream} upstream=${upstream} offers=${each} seen=${seen[upstream]} />`)}
    </ul>
  <//>`;
}

function Report({ report, setReport }) {
  // What was changed leaves the report, so that the sources need not be asked again.
  async function act(skills, request, options) {
    const result = await perform(request, options);
    if (!result) return result;
    const done = skills.filter((skill) => !result.skipped.includes(skill.folder));
    const undo = (await refresh()).next_undo?.label;
    // Another update may have ended meanwhile, so this starts from the newest report.
    setReport({ ...lastReport, skills: lastReport.skills.filter((skill) => !done.includes(skill)), undo });
    return result;
  }
  const update = (skills, more, options) => act(skills, { action: "update", names: byName(...skills.map((skill) => skill.folder)), ...more }, options);

  // What needs the most care comes first.
  const weight = (skill) => skill.gains.some((gain) => gain.grave) * 4 + Boolean(skill.conflict) * 2 + (skill.gains.length > 0);
  const updates = report.skills.filter((skill) => skill.change || skill.conflict).sort((one, other) => weight(other) - weight(one));
  const stuck = report.skills.filter((skill) => !updates.includes(skill) && (skill.reason || skill.state === "removed"));
  const ready = updates.filter((skill) => !skill.conflict);
  const safe = ready.filter((skill) => !skill.gains.length);
  const pinned = report.skills.filter((skill) => skill.state === "pinned").map((skill) => skill.name);
  const facts = html`Checked <${Time} at=${report.at} />.${pinned.length > 0 && ` Pinned, and so not checked: ${someOf(pinned)}.`}`;

  return html`
    <${Stuck} skills=${stuck} act=${act} />
    ${updates.length > 0 && html`
      <div class="split">
        <p><b>${plural(updates.length, "skill has", "skills have")} an update.</b> <span class="quiet">${facts}</span></p>
        <div class="row">
          ${safe.length > 0 && safe.length < ready.length && html`<${Button} onClick=${() => update(safe)}>Review those that gain nothing (${number(safe.length)})<//>`}
          ${ready.length > 1 && html`<${Button} onClick=${() => update(ready)}>Review all without a conflict (${number(ready.length)})<//>`}
        </div>
      </div>
      <ul class="stack" aria-label="Updates">${updates.map((skill) => html`<${Update} key=${skill.folder} skill=${skill} update=${update} />`)}</ul>`}
    ${!updates.length && html`<${Empty} title=${stuck.length ? "No update can be taken" : "No update is waiting"}>${facts}<//>`}
    <${NewSkills} offers=${report.new} seen=${report.seen} />`;
}

export function Updates() {
  const library = useLibrary();
  const [report, setState] = useState(lastReport);
  const [progress, setProgress] = useState({});
  const setReport = (value) => setState((lastReport = value));
  const installed = library.skills.filter((skill) => skill.origin);

  async function check() {
    setProgress({ isChecking: true });
    try {
      setReport({ ...(await get("updates")), at: Date.now() / 1000, undo: library.next_undo?.label });
      setProgress({});
    } catch (error) {
      setProgress({ error });
    }
  }

  function content() {
    if (progress.isChecking) return html`<p class="quiet" role="status">Asking the sources…</p>`;
    if (progress.error) return html`<${Notice} tone="bad">${progress.error.message}<//>`;
    if (report) {
      return html`
        ${report.undo !== library.next_undo?.label && html`<${Notice}>Your library has changed since this check. Check again to be sure.<//>`}
        <${Report} report=${report} setReport=${setReport} />`;
    }
    if (!installed.length) return html`<${Empty} title="Nothing is installed from a source">The skills that you <a href="#catalogs">install</a> can be updated here.<//>`;
    const sources = new Set(installed.map((skill) => skill.origin));
    return html`<${Empty} title="Not checked yet">
      You have ${plural(installed.length, "skill")} from ${plural(sources.size, "source")}. A check asks each source, and changes nothing.
    <//>`;
  }

  return html`
    <${Heading} title="Updates" about="See what each new version can do that the last could not, before you take it. Your own edits are merged.">
      ${installed.length > 0 && html`<${Button} kind="primary" busy=${progress.isChecking} onClick=${check}>Check for updates<//>`}
    <//>
    ${content()}`;
}
