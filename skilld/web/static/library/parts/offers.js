// The skills that a source offers: a card for each, its text, and the buttons that install it.

import { Badge, Button, Checkbox, classes, Empty, Field, Notice, Select } from "../../shared/controls.js";
import { Dialog } from "../../shared/dialog.js";
import { html, useMemo, useState } from "../../shared/preact.js";
import { useLibrary, useRead } from "../library.js";
import { perform } from "../perform.js";
import { narrowed, sortedByName } from "../ranking.js";
import { skillAddress, useKept } from "../router.js";
import { plural } from "../wording.js";
import { Capabilities } from "./capabilities.js";
import { FileText } from "./file.js";
import { Answer, Fold, useFirst } from "./layout.js";
import { askForName } from "./naming.js";
import { SelectionBar, useSelection } from "./selection.js";

const requestFor = (offers) => ({ action: "install", source: offers[0].where, ref: offers[0].ref, names: offers.map(({ name }) => name) });

// One proposal has one source, so offers of several catalogs are proposed one catalog after another.
async function install(offers) {
  for (const each of Map.groupBy(offers, (offer) => offer.where).values()) {
    if (!(await perform(requestFor(each)))) return false;
  }
  return true;
}

const installAs = (offer) => askForName({
  title: `Install ${offer.name} under another name`,
  initial: offer.name,
  request: (name) => ({ ...requestFor([offer]), new_name: name }),
});

function Reader({ offer, close }) {
  const [file, setFile] = useState("SKILL.md");
  const answer = useRead("offer", { source: offer.where, ref: offer.ref ?? "", name: offer.name, file }, { once: true });
  const [skill, setSkill] = useState(null); // what all files' answers have in common
  if (answer.data && !skill) setSkill(answer.data);
  const closeAnd = (action) => () => {
    close();
    action();
  };
  const buttons = html`
    <${Button} onClick=${closeAnd(() => installAs(offer))}>Install under another name<//>
    <${Button} kind="primary" onClick=${closeAnd(() => install([offer]))}>Install<//>`;
  const isGrave = skill?.capabilities.some(({ grave }) => grave);
  return html`<${Dialog} wide title=${offer.name} cancel="Close" buttons=${buttons} onClose=${close}>
    <p class="quiet">${offer.description}</p>
    ${skill?.capabilities.length > 0 && html`<${Fold} class="stack-content" summary="What it can do" open=${isGrave}>
      ${() => html`<${Capabilities} items=${skill.capabilities} />`}
    <//>`}
    ${skill?.files.length > 1 && html`<${Select} label="File" value=${file} options=${skill.files.map((name) => [name, name])} onChange=${setFile} />`}
    <${Answer} of=${answer}>${(data) => html`<${FileText} file=${data} isRendered=${file === "SKILL.md"} />`}<//>
  <//>`;
}

// `installed` is the library's skill that came from this offer, under whatever name.
function Offer({ offer, selection, installed, isNameTaken, onRead }) {
  const { name, description, where, fault, withheld } = offer;
  const badge = installed ? (installed.name === name ? "installed" : `installed as ${installed.name}`) : isNameTaken && "you have this name";
  const button = (text, onClick, kind) => html`<${Button} small kind=${kind} aria-label="${text}: ${name}" onClick=${onClick}>${text}<//>`;
  return html`<li class=${classes("card skill-card", selection.has(offer) && "selected")}>
    <div class="skill-card-top">
      ${!fault && html`<${Checkbox} hideLabel label="Select ${name}" checked=${selection.has(offer)} onChange=${(on) => selection.set(offer, on)} />`}
      <h2>${name}</h2>
      ${badge && html`<${Badge} tone=${installed ? "good" : "info"}>${badge}<//>`}
    </div>
    <p class="description" title=${description}>${description}</p>
    ${(fault || withheld) && html`<p class="small-text warn">${fault ?? `Its source does not offer it by default: ${withheld}.`}</p>`}
    <div class="split skill-card-foot">
      <p class="mono quiet" title=${where}>${where}</p>
      <div class="row">
        ${installed && html`<a class="button small plain" aria-label="Open: ${name}" href=${skillAddress(installed.id)}>Open</a>`}
        ${!fault && !installed && html`
          ${button("Read", onRead, "plain")}
          ${isNameTaken && button("Install as…", () => installAs(offer))}
          ${button("Install", () => install([offer]))}`}
      </div>
    </div>
  </li>`;
}

// `isRanked` keeps the server's order. `list` tells it from the view's other lists.
export function Offers({ results, problems = [], isRanked, list = "offers" }) {
  const { skills } = useLibrary();
  const [filter, setFilter] = useKept(`${list} filter`, "");
  const [reading, setReading] = useState(null);
  const names = useMemo(() => new Set(skills.map((skill) => skill.name.toLowerCase())), [skills]);
  const byOffer = useMemo(() => new Map(skills.map((skill) => [`${skill.origin} ${skill.offered_as}`, skill])), [skills]);
  const matching = useMemo(() => narrowed(isRanked ? results : sortedByName(results), filter), [results, filter]);
  const sound = (offers) => offers.filter((offer) => !offer.fault);
  const selection = useSelection(sound(results), sound(matching), (offer) => `${offer.where} ${offer.name}`, `${list} selection`);
  const [shown, more] = useFirst(matching, 48, filter, `${list} length`);

  return html`<div class="stack">
    ${problems.map((problem) => html`<${Notice} tone="warn">${problem.message} ${problem.remedy}<//>`)}
    ${results.length > 9 && html`<${Field} hideLabel label="Narrow the list" type="search" placeholder="Narrow these ${plural(results.length, "skill")}"
      value=${filter} onInput=${(event) => setFilter(event.target.value)} />`}
    <${SelectionBar} selection=${selection}>
      <${Button} small kind="primary" onClick=${async () => (await install(selection.selected)) && selection.clear()}>Install the selected<//>
    <//>
    ${matching.length
      ? html`
        <ul class="cards" aria-label="Offers">
          ${shown.map((offer) => html`<${Offer} key="${offer.where} ${offer.name}" offer=${offer} selection=${selection}
            installed=${byOffer.get(`${offer.origin} ${offer.name}`)} isNameTaken=${names.has(offer.name.toLowerCase())}
            onRead=${() => setReading(offer)} />`)}
        </ul>
        ${more}`
      : html`<${Empty} title="No skill was found" />`}
    ${reading && html`<${Reader} offer=${reading} close=${() => setReading(null)} />`}
  </div>`;
}
