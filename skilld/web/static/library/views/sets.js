// The sets: which are in use on this machine, what is in each, and what that costs each agent.

import { StackedBars } from "../../shared/chart.js";
import { Badge, Button, Checkbox, Empty, Field } from "../../shared/controls.js";
import { html, useState } from "../../shared/preact.js";
import { useRead } from "../library.js";
import { Answer, Heading, Panel, useFieldError, useFirst } from "../parts/layout.js";
import { perform } from "../perform.js";
import { addressOf } from "../router.js";
import { number, plural, someOf } from "../wording.js";

// Once all sets are on, later ones will be on too.
function switchSet(sets, name, on) {
  const inUse = sets.filter((set) => (set.name === name ? on : set.in_use)).map((set) => set.name);
  return perform(inUse.length === sets.length ? { action: "set use", all: true } : { action: "set use", sets: inUse });
}

function SetCard({ sets, set: { name, selectors, skills, in_use: isInUse, projects } }) {
  const [shown, more] = useFirst(selectors, 24);
  return html`<li class="card stack">
    <div class="split">
      <div class="row"><h2>${name}</h2><${Badge} tone=${isInUse ? "good" : undefined}>${isInUse ? "in use" : "off"}<//></div>
      <${Checkbox} role="switch" label="Use on this machine" aria-label="Use on this machine: ${name}" checked=${isInUse}
        onChange=${(on) => switchSet(sets, name, on)} />
    </div>
    <p class="quiet small-text">
      ${skills.length ? html`<a href=${addressOf("skills", "", { set: name })}>${plural(skills.length, "skill")}</a>: ${someOf(skills, 8)}.` : "No skill matches it now."}
      ${projects.length > 0 && ` It is also linked into ${someOf(projects)}.`}
    </p>
    <div class="split">
      <ul class="row" aria-label="What ${name} holds">
        ${shown.map((selector) => html`<li key=${selector} class="chip">
          <span class="mono">${selector}</span>
          <${Button} small kind="plain" aria-label="Take ${selector} out of ${name}"
            onClick=${() => perform({ action: "set remove", set: name, names: [selector] })}>✕<//>
        </li>`)}
      </ul>
      <${Button} small kind="plain" aria-label="Remove the set ${name}" onClick=${() => perform({ action: "set remove", set: name })}>Remove the set<//>
    </div>
    ${more}
  </li>`;
}

function AddForm({ names }) {
  const [set, setSet] = useState("");
  const [selector, setSelector] = useState("");
  const [errorAt, setError] = useFieldError(({ code }) => (code === "bad-name" ? "set" : "skills"));
  async function submit(event) {
    event.preventDefault();
    setError(null);
    if (await perform({ action: "set add", set: set.trim(), names: [selector.trim()] }, { onError: setError })) setSelector("");
  }
  return html`<${Panel} title="Add to a set">
    <form class="stack" onSubmit=${submit}>
      <${Field} label="Set" required list="known-sets" placeholder="writing" hint="A new name makes a new set." error=${errorAt("set")}
        value=${set} onInput=${(event) => setSet(event.target.value)} />
      <datalist id="known-sets">${names.map((name) => html`<option value=${name} />`)}</datalist>
      <${Field} label="Which skills" required placeholder="blog-*" error=${errorAt("skills")}
        hint="A skill's name, a pattern, root:NAME or from:SOURCE. A later skill that matches joins by itself."
        value=${selector} onInput=${(event) => setSelector(event.target.value)} />
      <div><${Button} type="submit" kind="primary">Add<//></div>
    </form>
  <//>`;
}

function Loads({ loads }) {
  const rows = loads.map(({ agent, skills, tokens }) => ({ label: agent, values: { tokens }, note: plural(skills, "skill") }));
  return loads.some(({ skills }) => skills) && html`<${Panel} title="What each agent gets now">
    <p class="quiet small-text">An estimate for the names and descriptions, which an agent puts in every conversation. It may send less: the <a href="#overview">overview</a> has what was measured.</p>
    <${StackedBars} label="Tokens for each agent" rows=${rows} format=${(tokens) => `${number(tokens)} tokens`}
      series=${[{ key: "tokens", label: "About", colour: "blue" }]} />
  <//>`;
}

export function Sets() {
  return html`
    <${Heading} title="Sets" about="A set is a group of skills that you switch on together. A skill in no set is always on." />
    <${Answer} of=${useRead("sets")}>
      ${({ sets, loads }) => html`<div class="columns">
        ${sets.length
          ? html`<ul class="stack" aria-label="Sets">${sets.map((set) => html`<${SetCard} key=${set.name} sets=${sets} set=${set} />`)}</ul>`
          : html`<${Empty} title="No sets yet">Make one for each kind of work, such as writing or backend. Use the form here, or select some <a href="#skills">skills</a>.<//>`}
        <div class="stack loose"><${AddForm} names=${sets.map((set) => set.name)} /><${Loads} loads=${loads} /></div>
      </div>`}
    <//>`;
}
