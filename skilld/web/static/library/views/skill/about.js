// The facts beside a skill's text: where it lives, where it came from, and what shares its name.

import { Badge, Button } from "../../../shared/controls.js";
import { html } from "../../../shared/preact.js";
import { CellBadge, ShownBadge } from "../../parts/cells.js";
import { Panel, useFirst } from "../../parts/layout.js";
import { StateBadge } from "../../parts/skill-state.js";
import { byName, perform } from "../../perform.js";
import { addressOf, skillAddress } from "../../router.js";

const Fact = ({ name, children }) => html`<div><dt>${name}</dt><dd class="stack tight">${children}</dd></div>`;

function Origin({ skill, origin: { source, path, ref, commit, pinned, modified } }) {
  const update = (flags) => () => perform({ action: "update", names: byName(skill.name), ...flags });
  return html`<${Fact} name="Installed from">
    <p class="mono" title=${source}>${skill.origin}</p>
    <p class="mono quiet">${[path, ref, commit?.slice(0, 12)].filter(Boolean).join(" · ")}</p>
    ${modified && html`<p class="small-text">You have <a href=${skillAddress(skill.id, { tab: "edits" })}>edited it</a> since. An update merges your edits.</p>`}
    ${pinned && html`<p class="small-text">It is pinned, so updates leave it as it is.</p>`}
    <div class="row">
      ${!pinned && html`<${Button} small onClick=${update()}>Check for an update<//>`}
      <${Button} small title="Updates leave a pinned skill as it is" onClick=${update({ pin: !pinned, unpin: pinned })}>${pinned ? "Unpin" : "Pin"}<//>
    </div>
  <//>`;
}

function Related({ name, items = [] }) {
  const [shown, more] = useFirst(items, 8);
  return items.length > 0 && html`<${Fact} name=${name}>
    ${shown.map(({ name: text, id, is_there: isThere }) => html`<p class="split">
      ${id ? html`<a href=${skillAddress(id)}>${text}</a>` : html`<span class="mono">${text}</span>`}
      ${!id && !isThere && html`<${Badge} tone="warn">missing<//>`}
    </p>`)}
    ${more}
  <//>`;
}

export function About({ skill, library, details }) {
  const namesakes = library.skills.filter((other) => other !== skill && other.name.toLowerCase() === skill.name.toLowerCase());
  return html`<div><${Panel} title="About">
    <dl class="facts divided">
      <${Fact} name="Folder">
        <p class="mono">${skill.place}</p>
        <p class="quiet small-text">${skill.plugin ? `It is in ${skill.plugin.title}.` : !skill.root ? "It is not in your library." : skill.managed ? "It is in the folder that skilld manages." : `It is in your folder ${skill.root}.`}</p>
      <//>
      ${details?.needs.length > 0 && html`<${Fact} name="Needs its plugin for"><p class="mono">${details.needs.join(", ")}</p><//>`}
      <${Related} name="Needs" items=${details?.references} />
      <${Related} name="Needed by" items=${details?.needed_by} />
      ${details?.origin && html`<${Origin} skill=${skill} origin=${details.origin} />`}
      ${details?.agents.length > 0 && html`<${Fact} name="Agents">
        ${details.agents.map((cell) => html`<p class="split small-text">${cell.agent} <span class="badges"><${CellBadge} cell=${cell} /><${ShownBadge} cell=${cell} /></span></p>`)}
      <//>`}
      ${skill.sets.length > 0 && html`<${Fact} name="Sets">
        <p class="row">${skill.sets.map((set) => html`<a href=${addressOf("skills", "", { set })}><${Badge}>${set}<//></a>`)}</p>
      <//>`}
      ${namesakes.length > 0 && html`<${Fact} name="Others of this name">
        ${namesakes.map((other) => html`<p class="split"><a class="mono" href=${skillAddress(other.id)}>${other.place}</a><${StateBadge} skill=${other} /></p>`)}
      <//>`}
    </dl>
  <//></div>`;
}
