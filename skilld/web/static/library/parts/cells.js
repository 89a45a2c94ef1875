// Says what one agent, and its model, gets of one skill.

import { Badge } from "../../shared/controls.js";
import { html } from "../../shared/preact.js";

export const CELL_STATES = {
  proven: { label: "loads it", tone: "good", meaning: "The agent itself said that it loads the skill." },
  linked: { label: "has it", tone: "info", meaning: "Its link is in place. The agent has not been asked since the skill last changed." },
  "on-demand": { label: "on demand", tone: "good", meaning: "It is not in this agent's list, and is suggested when a request needs it." },
  plugin: { label: "from its plugin", tone: "good", meaning: "The agent has it from a plugin of its own." },
  filtered: { label: "kept from it", meaning: "It is kept from this agent on purpose, such as by a set or by the config." },
  disabled: { label: "disabled", meaning: "You switched it off. Its files stay where they are." },
  found: { label: "in its own folder", meaning: "It lies in this agent's own folder, and not in your library." },
  elsewhere: { label: "does not have it", meaning: "It lies only in another agent's folder. Adopt it to give it to every agent." },
  refused: { label: "skips it", tone: "bad", meaning: "The agent skips it, or is expected to." },
  unlinked: { label: "missing", tone: "bad", meaning: "It should be linked, and is not." },
};

export function CellBadge({ cell }) {
  const { label, tone, meaning } = CELL_STATES[cell.state];
  return html`<${Badge} tone=${tone} title=${meaning}>${label}<//>`;
}

// How much of a skill was in the list that the agent sent to its model.
export const SHOWN = {
  full: { label: "in full", colour: "green", tone: "good", meaning: "The model gets the skill's name and its whole description." },
  cut: { label: "cut short", colour: "amber", tone: "warn", meaning: "The model gets only the start of the description." },
  name: { label: "name only", colour: "violet", tone: "warn", meaning: "The model gets the name, and nothing on when to use the skill." },
  absent: { label: "absent", colour: "red", tone: "bad", meaning: "The model is never told of the skill." },
};

export function ShownBadge({ cell: { shown, shown_out_of_date: isOld } }) {
  return shown && html`<${Badge} tone=${isOld ? undefined : SHOWN[shown].tone} title=${SHOWN[shown].meaning}>${isOld && "was "}${SHOWN[shown].label}<//>`;
}
