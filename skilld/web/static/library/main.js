// The page's frame: the header, and the view that the address names.

import { useConnection } from "../shared/api.js";
import { Badge, ConnectionNotice, Notice } from "../shared/controls.js";
import { html, render, useLayoutEffect, useRef } from "../shared/preact.js";
import { Toast } from "../shared/toast.js";
import { Library, useLibraryFeed } from "./library.js";
import { Loading } from "./parts/layout.js";
import { UndoButton } from "./parts/undo.js";
import { clearStaleComplaint, focusTitle } from "./perform.js";
import { useRoute } from "./router.js";
import { Activity } from "./views/activity.js";
import { Agents } from "./views/agents.js";
import { Editor } from "./views/editor.js";
import { Install } from "./views/install.js";
import { needsOf, Overview } from "./views/overview.js";
import { Sets } from "./views/sets.js";
import { Skill } from "./views/skill/index.js";
import { Skills } from "./views/skills.js";
import { Updates } from "./views/updates.js";

// By the first word of the address. A view with `under` has no link of its own.
const VIEWS = {
  overview: { label: "Overview", component: Overview },
  skills: { label: "Skills", component: Skills },
  agents: { label: "Agents", component: Agents },
  sets: { label: "Sets", component: Sets },
  updates: { label: "Updates", component: Updates },
  catalogs: { label: "Install", component: Install },
  events: { label: "Activity", component: Activity },
  skill: { under: "skills", component: Skill },
  edit: { under: "skills", component: Editor },
  add: { under: "skills", component: Editor },
};

function DaemonBadge({ library }) {
  if (useConnection() !== "connected") return html`<${Badge} id="daemon">daemon unknown<//>`;
  if (library.problems.some(({ code }) => code === "daemon-hung")) return html`<${Badge} id="daemon" tone="bad">daemon hung<//>`;
  return html`<${Badge} id="daemon" tone=${library.daemon ? "good" : "warn"}>daemon ${library.daemon ? "running" : "not running"}<//>`;
}

function Header({ library, current }) {
  const needs = library ? needsOf(library) : 0;
  const links = Object.entries(VIEWS).filter(([, view]) => view.label);
  return html`<header class="masthead">
    <button class="button skip" type="button" onClick=${focusTitle}>Skip to the content</button>
    <a class="brand" href="#overview">skilld</a>
    <nav aria-label="Views">
      ${links.map(([name, { label }]) => html`<a key=${name} href="#${name}" aria-current=${name === current ? "page" : undefined}>
        ${label}${name === "overview" && needs > 0 && html` <${Badge} tone="warn">${needs}<span class="unseen"> to look at</span><//>`}
      </a>`)}
    </nav>
    ${library && html`<div class="row push">
      ${library.next_undo?.is_last && html`<${UndoButton} id="undo" label=${library.next_undo.label} />`}
      <${DaemonBadge} library=${library} />
    </div>`}
  </header>`;
}

function Page() {
  const route = useRoute();
  const { library, error } = useLibraryFeed();
  const name = Object.hasOwn(VIEWS, route.view) ? route.view : "overview";
  const { component: View, under = name } = VIEWS[name];
  const place = `${name}/${route.id}`;

  const lastPlace = useRef(place);
  useLayoutEffect(() => {
    if (lastPlace.current !== place) focusTitle();
    if (route.scroll !== undefined) scrollTo(0, route.scroll);
    lastPlace.current = place;
  }, [route]);
  useLayoutEffect(() => clearStaleComplaint(library), [library]);

  return html`<${Library.Provider} value=${library}>
    <${ConnectionNotice} />
    <${Header} library=${library} current=${under} />
    <main class="page stack loose">
      ${error && html`<${Notice} tone="bad" title="The library cannot be read just now">${error.message}<//>`}
      ${library ? html`<${View} key=${place} id=${route.id} query=${route.query} />` : !error && html`<${Loading} />`}
    </main>
    <${Toast} />
  <//>`;
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("main input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input:not([type=checkbox]), textarea, select, dialog")) {
    event.preventDefault();
    search.focus();
  }
});

render(html`<${Page} />`, document.getElementById("page"));
