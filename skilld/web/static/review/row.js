// One skill: its evidence, and the controls for its decision.

import { element } from "../dom.js";
import { DECISIONS, save, say, state, tell } from "./session.js";

const measured = (value, label) => (value === null ? say("unavailable") : `${value} (${say(label)})`);

export function labelled(node, label) {
  node.setAttribute("aria-label", label);
  return node;
}

export const decisionMenu = () => element("select", {}, ...DECISIONS.map((key) => new Option(say(key), key)));

function controls(skill, article) {
  const id = skill.skillId;
  const saved = () => state.decisions.get(id);
  const menu = labelled(decisionMenu(), `${say("decision")}: ${skill.name}`);
  const values = element("input", { type: "text" });
  const critical = element("input", { type: "checkbox", checked: saved().rareCritical });
  const notes = labelled(element("input", { type: "text", value: saved().notes, placeholder: say("page.notes") }), say("page.notes"));

  function show(decision) {
    const { projects, triggerTerms } = saved();
    const isProject = decision === "project";
    const own = isProject ? projects : triggerTerms;
    menu.value = decision;
    values.hidden = !isProject && decision !== "trigger";
    values.value = (own.length ? own : isProject ? skill.usedInProjects : skill.triggerTerms).join(", ");
    values.placeholder = say(isProject ? "page.projects" : "page.triggers");
    labelled(values, values.placeholder).setAttribute("list", isProject ? "projects" : "");
    article.className = saved().decision;
  }

  async function decide() {
    if (!values.hidden && !values.value.trim()) return tell(values.placeholder, "bad");
    const isNewMove = !values.hidden && !(saved().rareCriticalConfirmed && saved().decision === menu.value);
    const confirmed = critical.checked && isNewMove;
    if (confirmed && !confirm(say("page.confirm", { name: skill.name }))) return show(saved().decision);
    await save({ kind: "decide", id, decision: menu.value, text: values.value, confirmed });
    article.className = saved().decision;
  }

  menu.onchange = () => {
    show(menu.value);
    decide();
  };
  values.onchange = decide;
  notes.onchange = () => save({ kind: "notes", id, text: notes.value });
  critical.onchange = async () => {
    await save({ kind: "critical", id, on: critical.checked });
    if (critical.checked && !values.hidden) await decide();
  };
  show(saved().decision);
  const again = saved().needsReview && element("span", { className: "warn" }, say("page.again"));
  return element("div", { className: "line" }, menu, values, element("label", {}, critical, ` ${say("page.critical")}`), notes, again);
}

export function row(skill) {
  const article = element("article");
  const others = skill.contentHash && `${skill.shellStartupTokens} / ${skill.postCallTokens}`;
  const facts = [
    `${say("calls")}: ${measured(skill.actualCallCount, skill.usageMeasurement)} · ${say("last")}: ${skill.lastUsedAt?.slice(0, 10) ?? say("unavailable")}`,
    `${say("tokens")}: ${measured(skill.currentStartupTokens, skill.tokenMeasurement)} / ${measured(others, "estimated")}`,
    `${say("suggestion")}: ${say(skill.suggestedDecision)}${skill.shellEffect ? ` · ${say("trigger")}: ${say(skill.shellEffect)}` : ""}`,
  ];
  article.append(
    element("div", {}, element("h2", { title: skill.entryPath }, skill.name), element("p", {}, skill.summary), element("p", { className: "quiet" }, skill.hosts.join(", "))),
    element("div", { className: "quiet" }, ...facts.map((fact) => element("p", {}, fact))),
    state.decisions.has(skill.skillId) ? controls(skill, article) : element("p", { className: "quiet", title: skill.managementReason }, say(skill.managementPolicy)),
  );
  return article;
}
