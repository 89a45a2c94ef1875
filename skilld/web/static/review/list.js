// The list of skills, a page at a time, with its filters and the changes that are made to many skills at once.

import { Button, Empty } from "../shared/controls.js";
import { Fragment, html, useMemo, useRef, useState } from "../shared/preact.js";
import { say } from "./audit.js";
import { BulkButton, BulkOutcome, SuggestionOffer } from "./bulk.js";
import { Filters, listSkills, matcher, NO_FILTERS, originOf } from "./filters.js";
import { SkillRow } from "./row.js";

const PAGE_SIZE = 40;

function Pager({ first, count, onTurn }) {
  const last = Math.min(first + PAGE_SIZE, count);
  return html`<nav class="row pager" aria-label=${say("list.pages")}>
    <${Button} disabled=${first === 0} onClick=${() => onTurn(first - PAGE_SIZE)}>${say("list.previous")}<//>
    <span class="quiet small-text">${say("list.range", { first: first + 1, last, count })}</span>
    <${Button} disabled=${last === count} onClick=${() => onTurn(last)}>${say("list.next")}<//>
  </nav>`;
}

// Sums up all the listed skills of one origin, also those on other pages. `settable` are those that can be placed.
function OriginHeading({ skills, settable, onDone }) {
  const origin = originOf(skills[0]);
  const tokens = skills.reduce((sum, skill) => sum + skill.tokens, 0);
  return html`<div class="origin row" role="group" aria-label=${origin}>
    <p><b>${origin}</b> <span class="quiet">${say("list.origin", { count: skills.length, tokens })}</span></p>
    <span class="push"><${BulkButton} skills=${settable} onDone=${onDone} /></span>
  </div>`;
}

// `heading(skill)` returns what stands above the first skill of each origin, if the list is ordered by that.
function Rows({ skills, heading }) {
  const startsGroup = (index) => heading && skills[index].sourceGroup !== skills[index - 1]?.sourceGroup;
  return html`<div class="skills">
    ${skills.map(
      (skill, index) => html`<${Fragment} key=${skill.id}>
        ${startsGroup(index) && heading(skill)}
        <${SkillRow} skill=${skill} />
      <//>`,
    )}
  </div>`;
}

export function SkillList({ filters, setFilters }) {
  const title = useRef();
  const [outcome, setOutcome] = useState(null); // of the last bulk change
  // A row that stops matching stays in the list, so that it does not vanish under the user's hands.
  const listed = useMemo(() => listSkills(filters), [filters, outcome]);
  const [turned, setTurned] = useState(null);
  const first = turned?.listed === listed ? turned.first : 0;

  function turnTo(index) {
    setTurned({ listed, first: index });
    title.current.focus();
  }

  function clearFilters() {
    setFilters(NO_FILTERS);
    title.current.focus();
  }

  const stillMatching = listed.filter(matcher(filters)).filter((skill) => skill.advice);
  const readOnlyCount = listed.filter((skill) => !skill.advice).length;

  function originHeading({ sourceGroup }) {
    const ofOrigin = (skills) => skills.filter((skill) => skill.sourceGroup === sourceGroup);
    return html`<${OriginHeading} skills=${ofOrigin(listed)} settable=${ofOrigin(stillMatching)} onDone=${setOutcome} />`;
  }

  return html`<section class="stack" aria-labelledby="list-title">
    <${SuggestionOffer} onDone=${setOutcome} />
    <${Filters} filters=${filters} setFilters=${setFilters} />
    <div class="row list-head">
      <h2 id="list-title" ref=${title} tabindex="-1" aria-live="polite">${say("list.count", { count: listed.length })}</h2>
      ${readOnlyCount > 0 && html`<span class="hint">${say("list.read-only", { count: readOnlyCount })}</span>`}
      <span class="push"><${BulkButton} skills=${stillMatching} onDone=${setOutcome} /></span>
    </div>
    <${BulkOutcome} outcome=${outcome} onDone=${setOutcome} />
    ${listed.length > 0
      ? html`<${Rows} skills=${listed.slice(first, first + PAGE_SIZE)} heading=${filters.order === "origin" && originHeading} />`
      : html`<${Empty} title=${say("list.no-match")}><${Button} onClick=${clearFilters}>${say("filter.clear")}<//><//>`}
    ${listed.length > PAGE_SIZE && html`<${Pager} first=${first} count=${listed.length} onTurn=${turnTo} />`}
  </section>`;
}
