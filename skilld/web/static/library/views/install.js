// Lists what a source or the catalogs offer, and installs from there.

import { get } from "../../shared/api.js";
import { Badge, Button, Checkbox, classes, Empty, Field, Notice } from "../../shared/controls.js";
import { html, useRef, useState } from "../../shared/preact.js";
import { useLibrary } from "../library.js";
import { Heading, useFirst } from "../parts/layout.js";
import { SelectionBar, useSelection } from "../parts/selection.js";
import { perform } from "../perform.js";
import { narrowed, sortedByName } from "../ranking.js";
import { skillAddress } from "../router.js";
import { plural } from "../wording.js";

// One proposal has one source, so offers of several catalogs are proposed one catalog after another.
async function install(offers) {
  for (const [source, each] of Map.groupBy(offers, (offer) => offer.where)) {
    if (!(await perform({ action: "install", source, names: each.map((offer) => offer.name) }))) return false;
  }
  return true;
}

// `namesakes` are the library's skills of the offer's name.
function Offer({ offer, selection, namesakes = [] }) {
  const { name, description, where, origin, fault, withheld } = offer;
  const installed = origin && namesakes.find((skill) => skill.origin === origin);
  return html`<li class=${classes("card skill-card", selection.has(offer) && "selected")}>
    <div class="skill-card-top">
      ${!fault && html`<${Checkbox} hideLabel label="Select ${name}" checked=${selection.has(offer)} onChange=${(on) => selection.set(offer, on)} />`}
      <h2>${name}</h2>
      ${namesakes.length > 0 && html`<${Badge} tone=${installed ? "good" : "info"}>${installed ? "installed" : "you have this name"}<//>`}
    </div>
    <p class="description" title=${description}>${description}</p>
    ${(fault || withheld) && html`<p class="small-text warn">${fault ?? `Its source does not offer it by default: ${withheld}.`}</p>`}
    <div class="split skill-card-foot">
      <p class="mono quiet" title=${where}>${where}</p>
      ${installed && html`<a class="button small plain" aria-label="Open: ${name}" href=${skillAddress(installed.id)}>Open</a>`}
      ${!fault && !installed && html`<${Button} small aria-label="Install: ${name}" onClick=${() => install([offer])}>Install<//>`}
    </div>
  </li>`;
}

function Offers({ results, problems, words }) {
  const { skills } = useLibrary();
  const [filter, setFilter] = useState("");
  const byName = Map.groupBy(skills, (skill) => skill.name.toLowerCase());
  const matching = narrowed(words ? results : sortedByName(results), filter); // the server has ranked a search
  const selection = useSelection(matching.filter((offer) => !offer.fault), (offer) => `${offer.where} ${offer.name}`);
  const [shown, more] = useFirst(matching, 48, filter);

  return html`<div class="stack">
    ${problems.map((problem) => html`<${Notice} tone="warn">${problem.message} ${problem.remedy}<//>`)}
    ${results.length > 9 && html`<${Field} hideLabel label="Narrow the list" type="search" placeholder="Narrow these ${plural(results.length, "skill")}"
      value=${filter} onInput=${(event) => setFilter(event.target.value)} />`}
    ${matching.length
      ? html`
        <${SelectionBar} selection=${selection}>
          <${Button} small kind="primary" onClick=${async () => (await install(selection.selected)) && selection.setAll(false)}>Install the selected<//>
        <//>
        <ul class="cards" aria-label="Offers">
          ${shown.map((offer) => html`<${Offer} key="${offer.where} ${offer.name}" offer=${offer} selection=${selection} namesakes=${byName.get(offer.name.toLowerCase())} />`)}
        </ul>
        ${more}`
      : html`<${Empty} title="No skill was found" />`}
  </div>`;
}

function SearchForm({ button, initial = "", onSubmit, ...field }) {
  const [text, setText] = useState(initial);
  function submit(event) {
    event.preventDefault();
    onSubmit(text.trim());
  }
  return html`<form class="card one-field" onSubmit=${submit}>
    <${Field} value=${text} onInput=${(event) => setText(event.target.value)} ...${field} />
    <${Button} type="submit" kind="primary">${button}<//>
  </form>`;
}

export function Install({ query }) {
  const { catalogs } = useLibrary();
  const [found, setFound] = useState(null);
  const lastSearch = useRef(0);

  async function find(path, values) {
    const search = ++lastSearch.current;
    setFound({ isWaiting: true });
    const answer = await get(path, values).catch((error) => ({ error }));
    if (search === lastSearch.current) setFound({ ...answer, words: values.words });
  }

  function content() {
    if (found?.isWaiting) return html`<p class="quiet" role="status">Fetching…</p>`;
    if (found?.error) return html`<${Notice} tone="bad">${found.error.message}<//>`;
    if (found) return html`<${Offers} ...${found} />`;
    return html`<${Empty} title="Name a source to see its skills">
      Try <code>anthropics/skills</code> on GitHub, or <code>bundled</code> for the skill that teaches an agent to use skilld.
      ${!catalogs.length && html` To search several sources at once, add <code>[[catalogs]]</code> to the config.`}
    <//>`;
  }

  return html`
    <${Heading} title="Install" about="Before anything is installed, you see which files each skill has and what it can do." />
    <div class="side-by-side">
      <${SearchForm} label="Source" required initial=${query.source} placeholder="OWNER/REPO" button="List its skills"
        hint="A repository on GitHub, a git URL, a folder or an archive." onSubmit=${(source) => find("offers", { source })} />
      ${catalogs.length > 0 && html`<${SearchForm} label="Search the catalogs" type="search" button="Search"
        hint="In ${catalogs.join(", ")}." onSubmit=${(words) => find("search", { words })} />`}
    </div>
    ${content()}`;
}
