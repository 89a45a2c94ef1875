// What can be done to one skill or to several. Each action goes by the skill's own place, never by its name alone.

import { Button } from "../../shared/controls.js";
import { ask, Dialog } from "../../shared/dialog.js";
import { html, useState } from "../../shared/preact.js";
import { byName, byPlace, perform } from "../perform.js";
import { plural, someOf } from "../wording.js";
import { askForName } from "./naming.js";
import { stateOf } from "./skill-state.js";

export const namesOf = (skills) => [...new Set(skills.map((skill) => skill.name))];

const pluginsOf = (skills) => [...new Set(skills.map((skill) => skill.root))];

const isNameShared = (skill, library) => library.skills.some((other) => other.name === skill.name && other.id !== skill.id);

function TakeoverDialog({ skills, close }) {
  const [wholeNames, setWholeNames] = useState(true);
  const option = (value, title, text) => html`<label class="option">
    <input type="radio" name="takeover" checked=${wholeNames === value} onChange=${() => setWholeNames(value)} />
    <span><b>${title}</b><small>${text}</small></span>
  </label>`;
  return html`<${Dialog}
    title="Disable ${someOf(namesOf(skills))}?"
    buttons=${html`<${Button} type="submit" kind="primary">Disable<//>`}
    onClose=${() => close(null)}
    onSubmit=${() => close({ wholeNames })}
  >
    <fieldset class="stack">
      <legend>Your library has another copy of ${skills.length === 1 ? "that name" : "each of these names"}</legend>
      ${option(true, "Every copy", `The agents no longer get ${someOf(namesOf(skills))} from your library.`)}
      ${option(false, "Only this copy", `The agents get ${someOf(skills.map((skill) => skill.successor))} instead.`)}
    </fieldset>
  <//>`;
}

async function disable(skills, library) {
  const withSuccessor = skills.filter((skill) => skill.successor);
  const answer = withSuccessor.length ? await ask((close) => html`<${TakeoverDialog} skills=${withSuccessor} close=${close} />`) : {};
  if (!answer) return null;
  const sources = Map.groupBy(library.skills.filter((skill) => !["found", "plugin"].includes(skill.state)), (skill) => skill.name);
  const takesName = (skill) => sources.get(skill.name).length === 1 || (answer.wholeNames && skill.state === "effective");
  return perform({ action: "disable", names: skills.flatMap((skill) => (takesName(skill) ? byName(skill.name) : byPlace(skill))) });
}

const addToSet = (skills, { sets }) => askForName({
  title: `Add ${skills.length === 1 ? skills[0].name : plural(skills.length, "skill")} to a set`,
  yes: "Add",
  label: "Set",
  hint: "A set is a group of skills that you switch on together. A new name makes a new set.",
  known: sets,
  request: (set) => ({ action: "set add", set, names: namesOf(skills) }),
});

const rename = ([skill]) => askForName({
  title: `Rename ${skill.name}`,
  initial: skill.name,
  request: (name) => ({ action: "rename", old: byPlace(skill)[0], new: name }),
});

const resolve = (skills) => perform({ action: "resolve", names: byName(...namesOf(skills)) });

// By its name alone, `adopt` takes the copy that the agents get, and asks where copies differ.
function adopt(skills) {
  const names = skills.flatMap((skill) => (["found", "effective"].includes(skill.state) ? byName(skill.name) : byPlace(skill)));
  return perform({ action: "adopt", names: [...new Set(names)] }, { preferredCopy: skills.length === 1 && skills[0].path });
}

// `run` takes the skills that the action `fits`, and the library. It resolves to the result, or to null.
export const ACTIONS = {
  enable: {
    text: "Enable",
    fits: (skill) => skill.state === "disabled",
    run: (skills) => perform({ action: "enable", names: byPlace(...skills) }),
  },
  disable: { text: "Disable", fits: (skill) => ["effective", "shadowed"].includes(skill.state), run: disable },
  unlist: {
    text: "Put on demand",
    about: "Take it out of the agents' lists, and keep it findable",
    fits: (skill) => stateOf(skill) === "effective",
    run: (skills) => perform({ action: "enable", names: byPlace(...skills), on_demand: true }),
  },
  list: {
    text: "Always list",
    about: "Put it back into the agents' lists",
    fits: (skill) => skill.on_demand,
    run: (skills) => perform({ action: "enable", names: byPlace(...skills) }),
  },
  share: {
    text: "Share plugin",
    about: "Give all of the plugin's skills to the agents that lack them",
    fits: (skill) => skill.plugin && !skill.plugin.shared,
    run: (skills) => perform({ action: "enable", names: pluginsOf(skills) }),
  },
  unshare: {
    text: "Stop sharing",
    about: "Leave all of the plugin's skills to its own agent",
    fits: (skill) => skill.plugin?.shared,
    run: (skills) => perform({ action: "disable", names: pluginsOf(skills) }),
  },
  resolve: { text: "Resolve", about: "Compare it with your library's, and keep one", fits: (skill) => skill.leftover, run: resolve },
  adopt: { text: "Adopt", about: "Copy it into your library, for every agent", fits: (skill) => skill.adoptable && !skill.leftover, run: adopt },
  set: {
    text: "Add to a set",
    fits: (skill) => !["found", "plugin"].includes(skill.state),
    run: addToSet,
  },
  rename: { text: "Rename", isForOne: true, fits: (skill) => skill.root && !skill.plugin, run: rename },
  delete: { text: "Delete", about: "Move it to the trash", fits: (skill) => skill.managed, run: (skills) => perform({ action: "delete", names: byPlace(...skills) }) },
};

// An action and its opposite are one button, so that the keyboard's focus stays on it.
const OPPOSITES = { enable: "disable", list: "unlist", share: "unshare" };

export function ActionButtons({ skill, library, names, small, onDone }) {
  return names.filter((name) => ACTIONS[name].fits(skill)).map((name) => {
    const { text, about, run } = ACTIONS[name];
    return html`<${Button}
      key=${OPPOSITES[name] ?? name}
      small=${small}
      title=${about}
      aria-label="${text}: ${skill.name}${isNameShared(skill, library) ? ` at ${skill.place}` : ""}"
      onClick=${async () => {
        const result = await run([skill], library);
        if (result) onDone?.(name, result);
      }}
    >${text}<//>`;
  });
}

// Switches a skill off or on for the agent of one cell.
export function AgentSwitch({ skill, cell, ...rest }) {
  if (skill.state !== "effective" || (!cell.is_disabled && ["plugin", "filtered"].includes(cell.state))) return null;
  const [action, text] = cell.is_disabled ? ["enable", "Enable"] : ["disable", "Disable"];
  return html`<${Button} small aria-label="${text} ${skill.name} for ${cell.agent}" ...${rest}
    onClick=${() => perform({ action, names: byName(skill.name), agents: [cell.agent_name] })}>${text}<//>`;
}
