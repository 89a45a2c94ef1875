// A table of what each agent gets of each skill.

import { Button, Empty, Field, Select, Table } from "../../shared/controls.js";
import { html, useMemo } from "../../shared/preact.js";
import { useLibrary, useRead } from "../library.js";
import { CELL_STATES, CellBadge, SHOWN, ShownBadge } from "../parts/cells.js";
import { Answer, Heading, RankingError, useFirst } from "../parts/layout.js";
import { AgentSwitch } from "../parts/skill-actions.js";
import { perform } from "../perform.js";
import { useRanked } from "../ranking.js";
import { setQuery, skillAddress } from "../router.js";
import { number, plural, sentence } from "../wording.js";

const NEEDS_A_REASON = ["filtered", "refused", "unlinked"];
const isFault = (cell) => CELL_STATES[cell.state].tone === "bad";

// The choices of the filter, each with its test for a cell.
const FILTERS = {
  fault: { label: "skipped or missing", test: isFault },
  ...Object.fromEntries(Object.keys(CELL_STATES).map((state) => [state, { label: CELL_STATES[state].label, test: (cell) => cell.state === state }])),
  ...Object.fromEntries(Object.entries(SHOWN).map(([shown, { label }]) => [shown, { label: `for the model: ${label}`, test: (cell) => cell.shown === shown }])),
};

function Cell({ cell, skill }) {
  return html`<td>
    <p class="badges">
      <${CellBadge} cell=${cell} /><${ShownBadge} cell=${cell} />
      <${AgentSwitch} kind="plain" skill=${skill} cell=${cell} />
    </p>
    ${NEEDS_A_REASON.includes(cell.state) && html`<p class="reason">${sentence(cell.reason)}</p>`}
  </td>`;
}

function Matrix({ matrix, query: { search, agent, state } }) {
  const { byId } = useLibrary();
  const agents = matrix.agents.includes(agent) ? [agent] : matrix.agents;
  const rows = useMemo(
    () => [...matrix.rows, ...matrix.found].map((row) => ({ ...byId.get(row.id), ...row, cells: row.cells.filter((cell) => agents.includes(cell.agent)) })),
    [matrix, agent, byId],
  );
  const filtered = useMemo(() => rows.filter((row) => !FILTERS[state]?.test || row.cells.some(FILTERS[state].test)), [rows, state]);
  const [matching, isWaiting, error] = useRanked(filtered, search);
  const [shown, more] = useFirst(matching, 60, `${search} ${state}`, "length");
  const counted = useMemo(() => Object.entries(FILTERS).map(([key, { label, test }]) => [key, label, rows.filter((row) => row.cells.some(test)).length]), [rows]);
  const options = counted.filter(([key, , count]) => count || key === state).map(([key, label, count]) => [key, `${label} (${number(count)})`]);

  return html`<div class="stack">
    <div class="filters" role="search">
      <${Field} hideLabel label="Search the skills" type="search" placeholder="Search the skills (press /)"
        value=${search ?? ""} onInput=${(event) => setQuery({ search: event.target.value })} />
      <${Select} hideLabel label="Agent" value=${agent ?? ""} options=${[["", "Every agent"], ...matrix.agents.map((each) => [each, each])]}
        onChange=${(value) => setQuery({ agent: value })} />
      <${Select} hideLabel label="State" value=${state ?? ""} options=${[["", "Any state"], ...options]} onChange=${(value) => setQuery({ state: value })} />
    </div>
    <${RankingError} error=${error} />
    <p class="quiet small-text" role="status">${number(matching.length)} of ${plural(rows.length, "skill")}</p>
    ${matching.length
      ? html`<${Table} label="What each agent gets" class="matrix">
          <thead><tr><th scope="col">Skill</th>${agents.map((each) => html`<th scope="col">${each}</th>`)}</tr></thead>
          <tbody>
            ${shown.map((row) => html`<tr key=${row.id}>
              <th scope="row">
                <a href=${skillAddress(row.id, { tab: "agents" })}>${row.name}</a>
                ${["found", "disabled"].includes(row.state) && html`<p class="reason mono">${row.id}</p>`}
              </th>
              ${row.cells.map((cell) => html`<${Cell} cell=${cell} skill=${row} />`)}
            </tr>`)}
          </tbody>
        <//>${more}`
      : !isWaiting && html`<${Empty} title="No skill matches"><a href="#agents">Show all ${plural(rows.length, "skill")}</a><//>`}
  </div>`;
}

export function Agents({ query }) {
  function content(matrix) {
    if (!matrix.agents.length) return html`<${Empty} title="No agent is set up">See those that skilld knows, and turn one on, with <code>skilld agents</code>.<//>`;
    if (!matrix.rows.length && !matrix.found.length) return html`<${Empty} title="There are no skills yet"><a href="#catalogs">Install some</a>, and see here which agent gets each.<//>`;
    return html`<${Matrix} matrix=${matrix} query=${query} />`;
  }
  return html`
    <${Heading} title="Agents" about="Whether each agent has each skill, and how much of it reaches the model.">
      <${Button} onClick=${() => perform({ action: "check", name: "context" })}>Measure what the models get<//>
      <${Button} kind="primary" onClick=${() => perform({ action: "check", name: "discovery" })}>Ask the agents<//>
    <//>
    <${Answer} of=${useRead("matrix", {}, { kept: true })}>${content}<//>`;
}
