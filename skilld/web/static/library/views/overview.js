// The first view. It answers: is all well, and what needs me?

import { Badge, Button, Notice } from "../../shared/controls.js";
import { html } from "../../shared/preact.js";
import { confirmDiscarding, discardDraft, partsOf } from "../drafts.js";
import { refresh, useLibrary, useRead } from "../library.js";
import { Panel, Time, useTitle } from "../parts/layout.js";
import { Models } from "../parts/models.js";
import { Need, ProblemGroup } from "../parts/problems.js";
import { ACTIONS, namesOf } from "../parts/skill-actions.js";
import { STATES, stateOf } from "../parts/skill-state.js";
import { byName, perform } from "../perform.js";
import { addressOf } from "../router.js";
import { number, plural, sentence, someOf } from "../wording.js";
import { Event } from "./activity.js";

const MOST_EVENTS = 5;
const CHECK_QUESTIONS = {
  discovery: "Does each agent load its skills?",
  leaks: "Is a secret in a folder that you share?",
};

const openProblems = (library) => library.problems.filter((problem) => !problem.dismissed);

// Counts what `skilld status` would call a fault.
export const needsOf = (library) =>
  openProblems(library).reduce((sum, problem) => sum + problem.count, 0) + !library.daemon + (library.pending > 0);

function Verdict({ library }) {
  const needs = needsOf(library);
  const tone = !needs ? "good" : openProblems(library).some((problem) => problem.severity === "error") ? "bad" : "warn";
  const effective = library.skills.filter((skill) => skill.state === "effective" && !skill.off).length;
  const agents = library.agents.length ? ` for ${someOf(library.agents.map(({ title }) => title), 4)}` : ", but no agent is set up";
  const links = library.blocked ? `${plural(library.blocked, "link is", "links are")} blocked` : "Every link is in place";
  useTitle("Overview");
  return html`<div class="verdict ${tone}">
    <span class="verdict-sign" aria-hidden="true">${needs ? "!" : "✓"}</span>
    <div>
      <h1 tabindex="-1">${needs ? `${plural(needs, "thing needs", "things need")} you` : "All is well"}</h1>
      <p>
        ${effective ? plural(effective, "skill is", "skills are") : "No skill is"} switched on${agents}.
        ${!needs && ` ${links}, and the daemon is watching.`}
      </p>
    </div>
  </div>`;
}

function Needs({ library }) {
  const groups = Map.groupBy(openProblems(library), (problem) => problem.code);
  return html`<${Panel} title="What needs you">
    <ul class="divided">
      ${!library.daemon && html`<${Need} tone="warn" word="daemon" text="The daemon is not running."
        hint="Until it runs, no link is repaired, and no change to a skill is recorded.">
        <${Button} small onClick=${() => perform({ action: "service", verb: "install" })}>Start the daemon<//>
      <//>`}
      ${library.pending > 0 && html`<${Need} tone="warn" word="pending" text="${plural(library.pending, "link or file is", "links or files are")} not as it should be.">
        <${Button} small onClick=${() => perform({ action: "sync" })}>Fix the links<//>
      <//>`}
      ${[...groups].map(([code, problems]) => html`<${ProblemGroup} key=${code} problems=${problems} />`)}
    </ul>
  <//>`;
}

function Draft({ draftKey, name }) {
  const [view, skill] = partsOf(draftKey);
  const subject = { add: name ? `the new skill ${name}` : "a new skill", updates: `the merge of ${skill}` }[view] ?? skill;
  async function discard() {
    if (await confirmDiscarding()) await discardDraft(draftKey).then(() => refresh());
  }
  return html`<${Need} tone="info" word="draft" text="Your draft of ${subject} is not saved yet.">
    <a class="button small" href=${addressOf(view, view === "edit" ? skill : "", { draft: draftKey })}>Go on with it</a>
    <${Button} small kind="plain" onClick=${discard}>Throw away the draft<//>
  <//>`;
}

function Suggestions({ library }) {
  const adoptable = library.skills.filter((skill) => skill.state === "found" && ACTIONS.adopt.fits(skill));
  const reported = new Set(openProblems(library).map((problem) => problem.subject));
  const leftovers = library.skills.filter((skill) => ACTIONS.resolve.fits(skill) && !reported.has(skill.path));
  const [toAdopt, toResolve] = [adoptable, leftovers].map(namesOf);
  const items = [
    !library.skills.length && html`<${Need} tone="info" word="start" text="Your library is empty."
      hint="A skill is a folder with a SKILL.md. Each one that you add reaches every agent.">
      <a class="button small primary" href="#catalogs">Install skills</a><a class="button small" href="#add">Write a skill</a>
    <//>`,
    adoptable.length > 0 && html`<${Need} tone="info" word="found"
      text="${plural(toAdopt.length, "skill lies", "skills lie")} in the agents' own folders: ${someOf(toAdopt)}."
      hint="Adopting moves a skill into your library, so that every agent gets it and its history is kept.">
      <${Button} small onClick=${() => ACTIONS.adopt.run(adoptable)}>${toAdopt.length > 1 ? "Adopt them all" : "Adopt it"}<//>
      <a class="button small plain" href="#skills?state=found">See them</a>
    <//>`,
    leftovers.length > 0 && html`<${Need} tone="info" word="copies"
      text="The agents' own folders still have copies of ${someOf(toResolve)}, which your library has too."
      hint="A copy that is the same goes to the trash. Where one differs, you choose.">
      <${Button} small onClick=${() => ACTIONS.resolve.run(leftovers)}>Resolve the copies<//>
    <//>`,
    ...Object.entries(library.drafts).map(([key, name]) => html`<${Draft} draftKey=${key} name=${name} />`),
  ].filter(Boolean);
  return items.length > 0 && html`<${Panel} title="When you have a moment"><ul class="divided">${items}</ul><//>`;
}

function Counts({ library }) {
  const byState = Map.groupBy(library.skills, stateOf);
  return html`<${Panel} title="Your library" action=${html`<a href="#skills">All skills</a>`}>
    <ul class="counts">
      ${Object.keys(STATES).filter((state) => byState.has(state) || state === "effective").map((state) => html`<li>
        <a href="#skills?state=${encodeURIComponent(state)}"><b>${number(byState.get(state)?.length ?? 0)}</b> ${STATES[state].label}</a>
        <span class="quiet small-text">${STATES[state].short}</span>
      </li>`)}
    </ul>
  <//>`;
}

function OnDemand({ library }) {
  const able = library.agents.filter(({ suggests }) => suggests !== null);
  const toggle = ({ name, suggests }) => perform({ action: "suggest", state: suggests ? "off" : "on", agents: [name] });
  return library.skills.length > 0 && library.agents.length > 0 && html`<${Panel} title="Save tokens">
    <p class="small-text">Each skill in an agent's list costs tokens in every conversation. A skill on demand costs none until a request needs it.</p>
    <div><${Button} small onClick=${() => perform({ action: "slim fit" })}>Shorten the lists<//></div>
    ${able.length > 0 && html`<p class="small-text">With suggestions, an agent is told at each prompt which skills fit it.</p>`}
    ${able.map((agent) => html`<p key=${agent.name} class="split small-text">
      <span><b>${agent.title}</b> ${agent.suggests && html`<${Badge} tone="good">on<//>`}</span>
      <${Button} small aria-label="Switch ${agent.suggests ? "off" : "on"} suggestions for ${agent.title}" onClick=${() => toggle(agent)}>
        Switch ${agent.suggests ? "off" : "on"}
      <//>
    </p>`)}
  <//>`;
}

function CheckResult({ agent, target, status, summary, at, out_of_date: isOld }) {
  const tone = status === "failed" ? "bad" : status === "ok" && !isOld ? "good" : undefined;
  return html`<li class="small-text">
    <${Badge} tone=${tone}>${isOld && status !== "failed" ? "out of date" : status}<//>${" "}
    ${agent && html`<b>${agent}${target && ` for ${target}`}</b> `}${summary} <span class="quiet">· <${Time} at=${at} /></span>
  </li>`;
}

function Checks({ library }) {
  const checks = library.checks.filter(({ name }) => name !== "context"); // that one has the chart
  return html`<${Panel} title="Checks">
    <ul class="divided">
      ${checks.map(({ name, results, without_result: why }) => html`<li key=${name} class="stack tight">
        <div class="split">
          <p>${CHECK_QUESTIONS[name] ?? name}</p>
          <${Button} small aria-label="Run the ${name} check" onClick=${() => perform({ action: "check", name })}>Run<//>
        </div>
        ${results.length
          ? html`<ul class="spaced">${results.map((result) => html`<${CheckResult} ...${result} />`)}</ul>`
          : html`<p class="quiet small-text">${why ? sentence(why) : `The ${name} check has not run yet.`}</p>`}
      </li>`)}
    </ul>
  <//>`;
}

function Dismissed({ library }) {
  return library.dismissed.length > 0 && html`<${Panel} title="Dismissed">
    <ul class="divided">
      ${library.dismissed.map(({ code, name, skill }) => html`<li key="${code} ${name}" class="split">
        <p class="small-text"><b>${code}</b> for ${skill ?? "every skill"}</p>
        <${Button} small aria-label="Report again: ${code} for ${skill ?? "every skill"}"
          onClick=${() => perform({ action: "dismiss", code, names: name ? byName(name) : [], undo: true })}>Report again<//>
      </li>`)}
    </ul>
  <//>`;
}

function Recent() {
  const { data, error } = useRead("events");
  const events = data?.events.slice(-MOST_EVENTS).toReversed() ?? [];
  if (error) return html`<${Notice} tone="warn" title="The last events cannot be read">${error.message}<//>`;
  return events.length > 0 && html`<${Panel} title="Lately" action=${html`<a href="#events">All activity</a>`}>
    <ol class="divided">${events.map((each) => html`<${Event} ...${each} />`)}</ol>
  <//>`;
}

export function Overview() {
  const library = useLibrary();
  return html`
    <${Verdict} library=${library} />
    <div class="columns">
      <div class="stack loose">
        ${needsOf(library) > 0 && html`<${Needs} library=${library} />`}
        <${Suggestions} library=${library} />
        <${Models} />
        <${Recent} />
      </div>
      <div class="stack loose">
        <${Counts} library=${library} />
        <${OnDemand} library=${library} />
        <${Checks} library=${library} />
        <${Dismissed} library=${library} />
      </div>
    </div>`;
}
