// The page's frame: its views, its header, and the feed that keeps them current.

import { get } from "../api.js";
import { byId, element } from "../dom.js";
import { catalogsView } from "./catalogs.js";
import { edit } from "./editor.js";
import { propose } from "./proposal.js";
import { skillsView } from "./skills.js";

const VIEWS = ["skills", "agents", "catalogs", "problems", "events"];
const FEED_PAUSE = 1000;
const currentView = () => VIEWS.find((view) => location.hash === `#${view}`) ?? "skills";
let fading;
let busy = false;

function say(text, className) {
  Object.assign(byId("message"), { textContent: text, className });
  clearTimeout(fading);
  if (className === "good") fading = setTimeout(() => say("", ""), 6000);
}

// Runs one action at a time. An action resolves to what it did, or to null.
async function act(action) {
  if (busy) return;
  busy = true;
  say("", "");
  let done = null;
  try {
    done = await action();
  } catch (refusal) {
    say(refusal.message, "bad");
  }
  busy = false;
  if (done) await refresh().then(() => say(`Done: ${done}`, "good"), (failure) => say(failure.message, "bad"));
}

const painters = [skillsView(act), catalogsView(act), paintHeader, paintProblems];

function paintHeader({ daemon, undo }) {
  const className = `badge ${daemon ? "good" : "warn"}`;
  Object.assign(byId("daemon"), { textContent: daemon ? "daemon running" : "daemon not running", className });
  Object.assign(byId("undo"), { disabled: !undo, title: undo ?? "" });
}

function paintProblems(state) {
  const problems = state.problems.filter((problem) => !problem.dismissed);
  const rows = problems.map(({ code, severity, message, remedy }) =>
    element("li", {}, element("strong", { className: severity }, `${code}: `), message, element("p", { className: "quiet" }, remedy)),
  );
  const checks = state.checks.flatMap(({ name, lines }) => lines.map((line) => element("li", {}, `${name}: ${line}`)));
  byId("check-list").replaceChildren(...checks);
  byId("problem-count").textContent = problems.reduce((sum, problem) => sum + problem.count, 0) || "";
  byId("problem-list").replaceChildren(...(rows.length ? rows : [element("li", {}, "No problems.")]));
}

async function paintMatrix() {
  const { agents, rows } = await get("matrix");
  const cell = ({ state, reason }) =>
    element("td", { className: state, title: reason }, state, !["proven", "linked"].includes(state) && element("small", {}, reason));
  const head = element("tr", {}, ...["Skill", ...agents].map((title) => element("th", { scope: "col" }, title)));
  const body = rows.map(({ name, cells }) => element("tr", {}, element("th", { scope: "row" }, name), ...cells.map(cell)));
  byId("matrix").replaceChildren(element("thead", {}, head), element("tbody", {}, ...body));
}

let lastState = "";
async function refresh() {
  const state = await get("state");
  const text = JSON.stringify(state);
  if (text !== lastState) for (const paint of painters) paint(state);
  lastState = text;
  if (currentView() === "agents") await paintMatrix();
}

function route() {
  for (const view of VIEWS) {
    byId(`view-${view}`).hidden = view !== currentView();
    document.querySelector(`nav a[href="#${view}"]`).setAttribute("aria-current", view === currentView());
  }
  refresh().catch((failure) => say(failure.message, "bad"));
}

// Whatever changes anything logs an event, so the feed is also the cue to look again.
async function follow(newest) {
  try {
    const { events } = await get("events");
    if (events.at(-1)?.at !== newest) {
      newest = events.at(-1)?.at;
      byId("feed").replaceChildren(...events.reverse().map(({ text, level }) => element("li", { className: level }, text)));
      await refresh();
    }
  } catch (failure) {
    say(failure.message, "bad");
  }
  setTimeout(follow, FEED_PAUSE, newest);
}

byId("add").onclick = () => act(() => edit(null));
byId("undo").onclick = () => act(() => propose("Undo", { action: "undo" }));
addEventListener("hashchange", route);
addEventListener("focus", route);
addEventListener("keydown", (event) => {
  if (event.key === "/" && currentView() === "skills" && !event.target.closest("input, textarea, dialog")) {
    event.preventDefault();
    byId("filter-words").focus();
  }
});
route();
follow();
