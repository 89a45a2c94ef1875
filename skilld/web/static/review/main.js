// The review page: filters, folded groups, the bar and bulk changes.

import { button, byId, element } from "../dom.js";
import { decisionMenu, labelled, row } from "./row.js";
import { DECISIONS, inventory, lang, receipt, save, say, state, tell } from "./session.js";

const PAGE = 60;
const skills = inventory.skills.toSorted((one, other) => other.currentStartupTokens - one.currentStartupTokens);
const decisionOf = (skill) => state.decisions.get(skill.skillId);
const FILTERS = [
  ["origin", (skill) => [skill.sourceGroup], (value) => (value === "unknown" ? say(value) : value)],
  ["purpose", (skill) => [skill.category], (value) => say(`purpose.${value}`)],
  ["agent", (skill) => skill.hosts, String],
  ["decision", (skill) => [decisionOf(skill)?.decision], say, DECISIONS],
  ["management", (skill) => [skill.managementPolicy], say],
].map(([key, valuesOf, name, all]) => {
  const options = (all ?? [...new Set(skills.flatMap(valuesOf))].sort()).map((value) => new Option(name(value), value));
  const menu = labelled(element("select", { onchange: draw }, new Option(say("page.any"), ""), ...options), say(key));
  return { node: element("label", {}, `${say(key)} `, menu), passes: (skill) => !menu.value || valuesOf(skill).includes(menu.value) };
});
const SEGMENTS = {
  "page.all": () => true,
  "page.unused": (skill) => skill.actualCallCount === 0,
  "page.no-evidence": (skill) => skill.actualCallCount === null,
  "page.costly": (skill) => skill.currentStartupTokens >= 100,
  "page.critical": (skill) => decisionOf(skill)?.rareCritical,
  "page.again": (skill) => decisionOf(skill)?.needsReview,
};
const search = labelled(element("input", { type: "search", placeholder: say("page.search"), oninput: draw }), say("page.search"));
let segment = "page.all";
let filtered = [];

// Rows are made when their group opens, a page at a time, so that a large library stays quick.
function group(members, open) {
  const { sourceGroup, sourceConfidence } = members[0];
  const title = sourceConfidence === "unknown" ? `${say("origin")}: ${say("unknown")}` : `${sourceGroup} · ${say(sourceConfidence)}`;
  const details = element("details", { open }, element("summary", {}, `${title} (${members.length})`));
  let shown = 0;
  const more = button(say("page.more"), () => {
    more.before(...members.slice(shown, (shown += PAGE)).map(row));
    more.hidden = shown >= members.length;
  });
  details.append(more);
  details.ontoggle = () => details.open && !shown && more.onclick();
  details.ontoggle();
  return details;
}

function draw() {
  const words = search.value.toLowerCase().split(/\s+/);
  const has = (skill) => words.every((word) => `${skill.name} ${skill.summary}`.toLowerCase().includes(word));
  filtered = skills.filter((skill) => has(skill) && SEGMENTS[segment](skill) && FILTERS.every(({ passes }) => passes(skill)));
  const groups = [...Map.groupBy(filtered, (skill) => skill.sourceGroup).values()];
  byId("groups").replaceChildren(...groups.map((members, index) => group(members, index < 2 || filtered.length <= PAGE)));
  for (const node of byId("segments").children) node.setAttribute("aria-pressed", node.value === segment);
  bulk.textContent = `${say("page.bulk")} (${filtered.length})`;
}

function paintTally() {
  const counts = DECISIONS.map((key) => [key, state.review.decisions.filter(({ decision }) => decision === key).length]);
  byId("bar").replaceChildren(...counts.map(([className, count]) => {
    const part = element("span", { className });
    part.style.flexGrow = count;
    return part;
  }));
  byId("tally").replaceChildren(...counts.map(([className, count]) => element("span", { className }, `${say(className)}: ${count}`)));
  byId("status").textContent = say(state.review.reviewStatus === "complete" ? "page.is-complete" : "page.draft");
}

function plugin({ id }) {
  const menu = element("select", {}, new Option(say("page.as-is"), ""), ...["on", "off"].map((key) => new Option(say(`page.${key}`), key)));
  menu.value = state.review.plugins[id] ?? "";
  menu.onchange = () => save({ kind: "plugin", id, text: menu.value });
  return element("label", {}, labelled(menu, id), ` ${id}`);
}

const bulkMenu = labelled(decisionMenu(), say("page.bulk"));
const bulkProjects = labelled(element("input", { hidden: true, size: 40, placeholder: say("page.projects") }), say("page.projects"));
const bulk = button("", async () => {
  const id = filtered.map((skill) => skill.skillId).join(" ");
  const count = await save({ kind: "many", id, decision: bulkMenu.value, text: bulkProjects.value });
  if (count !== null) tell(say("page.bulk-done", { count }));
  draw();
});
bulkProjects.setAttribute("list", "projects");
bulkMenu.onchange = () => (bulkProjects.hidden = bulkMenu.value !== "project");

document.documentElement.lang = lang;
for (const node of document.querySelectorAll("[data-word]")) node.textContent = say(node.dataset.word);
byId("filters").append(search, ...FILTERS.map(({ node }) => node));
byId("bulk").append(bulkMenu, bulkProjects, bulk);
byId("projects").append(...inventory.projects.map(({ location }) => new Option(location)));
for (const key of Object.keys(SEGMENTS)) {
  const choose = () => {
    segment = key;
    draw();
  };
  byId("segments").append(Object.assign(button(say(key), choose), { value: key }));
}
const installed = inventory.plugins.filter((each) => each.installed);
Object.assign(byId("plugins"), { hidden: !installed.length }).append(...installed.map(plugin));
Object.assign(byId("receipt"), { hidden: !receipt }).lastElementChild.textContent = JSON.stringify(receipt, null, 1);
byId("complete").onclick = async () => (await save({ kind: "complete" })) && tell(say("page.completed"));
state.addEventListener("change", paintTally);
paintTally();
draw();
