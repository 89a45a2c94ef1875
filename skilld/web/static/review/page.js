// Lays out the page: what the places mean, the summary, the skills, the plugins and the last receipt.

import { ConnectionNotice, Empty } from "../shared/controls.js";
import { html, useState } from "../shared/preact.js";
import { audit, formatDate, inventory, PLACES, say, skills } from "./audit.js";
import { NO_FILTERS } from "./filters.js";
import { SkillList } from "./list.js";
import { Plugins } from "./plugins.js";
import { Receipt } from "./receipt.js";
import { useReview } from "./review.js";
import { Summary } from "./summary.js";

const Places = () => html`<ul class="places" aria-label=${say("page.places")}>
  ${PLACES.map((place) => html`<li class="place-${place}"><strong>${say(`place.${place}`)}</strong>${say(`meaning.${place}`)}</li>`)}
  <li class="place-undecided"><strong>${say("row.critical")}</strong>${say("meaning.critical")}</li>
</ul>`;

export function Page() {
  useReview();
  const [filters, setFilters] = useState(NO_FILTERS);

  function showProblems() {
    setFilters({ ...NO_FILTERS, show: "problems" });
    document.getElementById("list-title").focus();
  }

  const columns = html`<div class="columns">
    <${Summary} onShowProblems=${showProblems} />
    <div class="stack sections">
      <${Receipt} />
      <${SkillList} filters=${filters} setFilters=${setFilters} />
      <${Plugins} />
    </div>
  </div>`;
  const empty = html`<${Empty} title=${say("list.empty")}>${say("list.empty-help")} <code>${audit.commands.audit}</code><//>`;
  const hasAnything = skills.length > 0 || inventory.plugins.some((plugin) => plugin.installed);

  return html`
    <${ConnectionNotice} />
    <header class="masthead">
      <span class="brand">skilld</span>
      <span class="quiet">${say("page.title")}</span>
      <span class="audited quiet small-text">${say("page.audited", { date: formatDate(inventory.generatedAt) })}</span>
      <a class="push small-text" href="api/decisions" download="decisions.json">${say("page.download")}</a>
    </header>
    <main class="page stack sections">
      <div class="stack">
        <h1>${say("page.heading")}</h1>
        <p class="intro quiet">${say("page.intro")}</p>
      </div>
      <${Places} />
      ${hasAnything ? columns : empty}
    </main>
  `;
}
