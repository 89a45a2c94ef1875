// What each agent and its model get of one skill, and why.

import { Empty, Table } from "../../../shared/controls.js";
import { html } from "../../../shared/preact.js";
import { CELL_STATES, CellBadge, SHOWN, ShownBadge } from "../../parts/cells.js";
import { AgentSwitch } from "../../parts/skill-actions.js";
import { stateSentence } from "../../parts/skill-state.js";
import { sentence } from "../../wording.js";

const whyLoaded = ({ state, reason }) => (["proven", "linked"].includes(state) ? CELL_STATES[state].meaning : sentence(reason));

// By a cell's state, where measuring would not fill the cell.
const NEVER_MEASURED = {
  found: "Adopt this skill to see what the model gets of it.",
  elsewhere: "Nothing.",
  "on-demand": "Not measured, as it is in no list.",
  filtered: "Not measured, as it is kept from this agent.",
};

function whyShown({ state, shown, shown_reason: reason, shown_out_of_date: isOld, advice }) {
  if (!shown) return NEVER_MEASURED[state] ?? "Not measured.";
  const since = isOld && "The agent's skills or settings have changed since it was measured.";
  return [SHOWN[shown].meaning, reason && sentence(reason), ...advice, since].filter(Boolean).join(" ");
}

export function AgentTab({ skill, details: { agents } }) {
  if (!agents.length) return html`<${Empty} title="No agent gets this skill">${stateSentence(skill) ?? "No agent is set up."}<//>`;
  return html`
    <${Table} label="What each agent gets">
      <thead><tr><th scope="col">Agent</th><th scope="col">Does it load it?</th><th scope="col">Its model gets</th></tr></thead>
      <tbody>
        ${agents.map((cell) => html`<tr key=${cell.agent}>
          <th scope="row">${cell.agent}</th>
          <td>
            <p class="badges"><${CellBadge} cell=${cell} /><${AgentSwitch} skill=${skill} cell=${cell} /></p>
            <p class="reason">${whyLoaded(cell)}</p>
            ${cell.path && html`<p class="reason mono">${cell.path}</p>`}
          </td>
          <td><${ShownBadge} cell=${cell} /><p class="reason">${whyShown(cell)}</p></td>
        </tr>`)}
      </tbody>
    <//>
    <p class="quiet small-text">To ask the agents, or to measure what their models get, go to <a href="#agents">Agents</a>.</p>`;
}
