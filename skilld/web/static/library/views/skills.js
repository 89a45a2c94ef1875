// A card for each skill, with search, filters and actions on many at once.

import { Badge, Button, Checkbox, classes, Empty, Field, Select } from "../../shared/controls.js";
import { confirm } from "../../shared/dialog.js";
import { html, useMemo } from "../../shared/preact.js";
import { useLibrary } from "../library.js";
import { DeletedSkills } from "../parts/deleted.js";
import { Heading, RankingError, useFirst } from "../parts/layout.js";
import { SelectionBar, useSelection } from "../parts/selection.js";
import { ActionButtons, ACTIONS } from "../parts/skill-actions.js";
import { StateBadge, stateOf, STATES, stateSentence } from "../parts/skill-state.js";
import { useRanked } from "../ranking.js";
import { setQuery, skillAddress } from "../router.js";
import { number, plural } from "../wording.js";

function Card({ skill, library, selection, problems }) {
  const why = stateSentence(skill);
  const actions = skill.state === "found" ? ["resolve", "adopt"] : ["share", "enable", "disable"]; // the skill's view has all
  return html`<li class=${classes("card skill-card", selection.has(skill) && "selected")}>
    <div class="skill-card-top">
      <${Checkbox} hideLabel label="Select ${skill.name} at ${skill.place}" checked=${selection.has(skill)} onChange=${(on) => selection.set(skill, on)} />
      <h2><a href=${skillAddress(skill.id)}>${skill.name}</a></h2>
      <${StateBadge} skill=${skill} />
    </div>
    <p class="description">${skill.description || html`<i>It has no description.</i>`}</p>
    ${why && html`<p class="small-text">${why}</p>`}
    ${(problems || skill.sets.length > 0) && html`<p class="row">
      ${problems && html`<${Badge} tone="warn">${plural(problems.length, "problem")}<//>`}
      ${skill.sets.map((set) => html`<${Badge}>set ${set}<//>`)}
    </p>`}
    <div class="split skill-card-foot">
      <p class="mono quiet" title=${skill.place}>${skill.origin ? `from ${skill.origin}` : skill.place}</p>
      <div class="row">
        <${ActionButtons} small skill=${skill} library=${library} names=${actions} />
      </div>
    </div>
  </li>`;
}

function Filters({ library, query }) {
  const menu = (key, label, values, textOf = String) => values.length > 0 && html`<${Select} hideLabel label=${label} value=${query[key] ?? ""}
    options=${[["", `Any ${label.toLowerCase()}`], ...values.map((value) => [value, textOf(value)])]} onChange=${(value) => setQuery({ [key]: value })} />`;
  return html`<div class="filters" role="search">
    <${Field} hideLabel label="Search your skills" type="search" placeholder="Search by name, or say what you need (press /)"
      value=${query.search ?? ""} onInput=${(event) => setQuery({ search: event.target.value })} />
    ${menu("state", "State", Object.keys(STATES), (state) => STATES[state].label)}${menu("root", "Folder", library.roots)}${menu("set", "Set", library.sets)}
  </div>`;
}

// Some actions need no yes, and the others show only the start of a long plan. So this names all that are out of sight.
async function agreesToHidden(text, skills, listed) {
  const inList = new Set(listed);
  const hidden = skills.filter((skill) => !inList.has(skill));
  return !hidden.length || confirm({
    title: `The filter hides ${plural(hidden.length, "selected skill")}`,
    body: html`<p>“${text}” also acts on:</p>
      <ul class="plan-details">${hidden.map(({ name, place }) => html`<li><b>${name}</b> <span class="mono quiet">${place}</span></li>`)}</ul>`,
    yes: "Continue",
  });
}

function BulkButtons({ selection, library }) {
  return Object.entries(ACTIONS).map(([name, { text, fits, run, isForOne }]) => {
    const skills = selection.selected.filter(fits);
    const count = skills.length < selection.selected.length && ` (${number(skills.length)})`;
    const onClick = async () => (await agreesToHidden(text, skills, selection.listed)) && run(skills, library);
    return !isForOne && skills.length > 0 && html`<${Button} key=${name} small onClick=${onClick}>${text}${count}<//>`;
  });
}

export function Skills({ query }) {
  const library = useLibrary();
  const { search, state, root, set } = query;
  const filtered = useMemo(() => {
    const passes = (skill) => (!state || stateOf(skill) === state) && (!root || skill.root === root) && (!set || skill.sets.includes(set));
    return library.skills.filter(passes);
  }, [library, state, root, set]);
  const [matching, isWaiting, error] = useRanked(filtered, search);
  const selection = useSelection(library.skills, matching, (skill) => skill.id);
  const [shown, more] = useFirst(matching, 48, JSON.stringify(query), "length");
  const problems = Map.groupBy(library.problems.filter((problem) => !problem.dismissed), (problem) => problem.skill);

  const heading = html`<${Heading} title="Skills" about="Every skill in your library, in plugins, and in the agents' own folders.">
    <a class="button" href="#catalogs">Install</a><a class="button primary" href="#add">Add a skill</a>
  <//>`;
  if (!library.skills.length) {
    return html`${heading}<${Empty} title="No skills yet">Write one, or install some from a git repository, a folder or a catalog.<//><${DeletedSkills} />`;
  }
  return html`${heading}
    <div class="stack">
      <${Filters} library=${library} query=${query} />
      <${RankingError} error=${error} />
      <${SelectionBar} selection=${selection} summary=${matching.length < library.skills.length && `of ${plural(library.skills.length, "skill")}`}>
        <${BulkButtons} selection=${selection} library=${library} />
      <//>
      ${search?.trim() && html`<${DeletedSkills} search=${search} />`}
      ${matching.length
        ? html`
          <ul class="cards" aria-label="Skills">
            ${shown.map((skill) => html`<${Card} key=${skill.id} skill=${skill} library=${library} selection=${selection} problems=${problems.get(skill.id)} />`)}
          </ul>
          ${more}`
        : !isWaiting && html`<${Empty} title="No skill matches"><a href="#skills">Show all ${plural(library.skills.length, "skill")}</a><//>`}
    </div>`;
}
