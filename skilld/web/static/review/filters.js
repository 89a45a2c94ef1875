// Which skills are listed and in what order, and the controls for that.

import { Field, Select } from "../shared/controls.js";
import { html } from "../shared/preact.js";
import { audit, DECISIONS, say, skills } from "./audit.js";
import { decisionOf, failedEditOf, isCritical, noteOf, stored, storedRow } from "./review.js";

export const NO_FILTERS = { search: "", choice: "", show: "all", agent: "", origin: "", purpose: "", order: "cost" };

const SHOW = {
  all: () => true,
  problems: (skill) => stored.faults[skill.id] || failedEditOf(skill.id),
  suggested: (skill) => skill.advice && skill.advice.suggestion.decision !== "undecided",
  again: (skill) => storedRow(skill.id)?.needsReview,
  unused: (skill) => skill.actualCallCount === 0,
  "no-evidence": (skill) => skill.actualCallCount === null,
  costly: (skill) => skill.tokens >= 100,
  critical: (skill) => isCritical(skill.id),
  reviewable: (skill) => skill.advice,
  "read-only": (skill) => !skill.advice,
};

const { compare } = new Intl.Collator(audit.lang, { numeric: true });
const byName = (one, other) => compare(one.name, other.name);
const byCost = (one, other) => !one.advice - !other.advice || other.tokens - one.tokens || byName(one, other);
const hasNoOrigin = (skill) => skill.sourceConfidence === "unknown";
const ORDERS = {
  cost: byCost,
  name: byName,
  origin: (one, other) => hasNoOrigin(one) - hasNoOrigin(other) || compare(one.sourceGroup, other.sourceGroup) || byCost(one, other),
};

export const originOf = (skill) => (hasNoOrigin(skill) ? say("filter.no-origin") : skill.sourceGroup);

const searchWords = (filters) => filters.search.toLowerCase().split(/\s+/).filter(Boolean);

export function matcher(filters) {
  const words = searchWords(filters);
  return (skill) =>
    SHOW[filters.show](skill) &&
    (!filters.choice || decisionOf(skill.id) === filters.choice) &&
    (!filters.agent || skill.hosts.includes(filters.agent)) &&
    (!filters.origin || skill.sourceGroup === filters.origin) &&
    (!filters.purpose || skill.category === filters.purpose) &&
    words.every((word) => `${skill.name} ${skill.summary} ${noteOf(skill.id) ?? ""}`.toLowerCase().includes(word));
}

// Returns the skills that match. A search puts the very name first, and then the names that hold its words.
export function listSkills(filters) {
  const words = searchWords(filters);
  function rank(skill) {
    const name = skill.name.toLowerCase();
    if (filters.order === "origin" || !words.every((word) => name.includes(word))) return 2;
    return name === words.join(" ") ? 0 : 1;
  }
  return skills.filter(matcher(filters)).sort((one, other) => rank(one) - rank(other) || ORDERS[filters.order](one, other));
}

const named = (keys, prefix) => keys.map((key) => [key, say(`${prefix}.${key}`)]);
const orAny = (options) => [["", say("filter.any")], ...options];
const sorted = (options) => [...new Map(options)].sort((one, other) => compare(one[1], other[1]));
const OPTIONS = {
  choice: orAny(named(DECISIONS, "place")),
  show: named(Object.keys(SHOW), "show"),
  agent: orAny(sorted(Object.entries(audit.agentTitles))),
  origin: orAny(sorted(skills.map((skill) => [skill.sourceGroup, originOf(skill)]))),
  purpose: orAny(sorted(named(skills.map((skill) => skill.category), "purpose"))),
  order: named(Object.keys(ORDERS), "order"),
};

export function Filters({ filters, setFilters }) {
  const set = (key, value) => setFilters((before) => ({ ...before, [key]: value }));
  const menu = (key) =>
    html`<${Select} label=${say(`filter.${key}`)} value=${filters[key]} options=${OPTIONS[key]} onChange=${(value) => set(key, value)} />`;
  return html`<div class="stack filters" role="search">
    <div class="filter-fields">
      <${Field}
        type="search"
        label=${say("filter.search")}
        placeholder=${say("filter.search-hint")}
        value=${filters.search}
        onInput=${(event) => set("search", event.target.value)}
      />
      ${["choice", "show"].map(menu)}
    </div>
    <details>
      <summary class="quiet small-text">${say("filter.more")}</summary>
      <div class="filter-fields">${["agent", "origin", "purpose", "order"].map(menu)}</div>
    </details>
  </div>`;
}
