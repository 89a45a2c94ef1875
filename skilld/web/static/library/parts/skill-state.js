// Says whether the agents get a skill, in a word and in a sentence.

import { Badge } from "../../shared/controls.js";
import { html } from "../../shared/preact.js";

export const STATES = {
  effective: { label: "on", tone: "good", short: "the agents get these", meaning: "The agents get it." },
  "on demand": { label: "on demand", tone: "good", short: "loaded when needed", meaning: "It is in no agent's list, and is suggested or found when a request needs it." },
  off: { label: "off here", short: "not used on this machine", meaning: "A set or the config keeps it off on this machine." },
  shadowed: { label: "replaced", short: "another has the same name", meaning: "Another skill of the same name comes first, so the agents get that one." },
  disabled: { label: "disabled", short: "switched off by you", meaning: "You switched it off. Its files stay where they are." },
  plugin: { label: "in a plugin", tone: "info", short: "one agent has these", meaning: "It belongs to a plugin of one agent. Share the plugin to give it to the others." },
  found: { label: "not in the library", tone: "info", short: "in an agent's own folder", meaning: "It lies in an agent's own folder, and skilld leaves it alone. Adopt it to give it to every agent." },
};

export function stateOf(skill) {
  if (skill.on_demand) return "on demand";
  return skill.state === "effective" && skill.off ? "off" : skill.state;
}

export function StateBadge({ skill }) {
  const { label, tone, meaning } = STATES[stateOf(skill)];
  return html`<${Badge} tone=${tone} title=${meaning}>${label}<//>`;
}

// Returns why the agents do not simply all get the skill, or null if they do.
export function stateSentence(skill) {
  switch (stateOf(skill)) {
    case "off":
      return `It is off on this machine: ${skill.off}.`;
    case "on demand":
      return `It costs no tokens until a request needs it, and has no slash command.${skill.agents && ` It is ${skill.agents}.`}`;
    case "shadowed":
      return `The agents get ${skill.shadowed_by} instead.`;
    case "disabled":
      return "You switched it off.";
    case "plugin":
      return `It belongs to ${skill.plugin.title}, and is ${skill.plugin.where}.`;
    case "found":
      return `It lies in the folder of ${skill.readers}${skill.adoptable && !skill.leftover ? "" : ", and your library has that name too"}.`;
    default:
      return [skill.plugin && `It is shared from ${skill.plugin.title}.`, skill.slimmed && `Slimming has placed it ${skill.slimmed}.`, skill.agents && `It is ${skill.agents}.`].filter(Boolean).join(" ") || null;
  }
}
