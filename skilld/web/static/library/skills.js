// The cards, with their search and filters.

import { post } from "../api.js";
import { button, byId, element, refill } from "../dom.js";
import { edit } from "./editor.js";
import { propose } from "./proposal.js";

const PAGE = 120;
const FILTERS = ["filter-words", "filter-state", "filter-root", "filter-kind"].map(byId);
const kindOf = (skill) => (skill.managed ? "managed" : "discovered");

export function skillsView(act) {
  let skills = [];
  let most = PAGE;

  function actions(skill) {
    const { name, root, path, state } = skill;
    const rivals = skills.filter((other) => other.name === name && other.root).length > 1;
    const flip = async (on) => {
      await post("switch", { name, on, root: rivals ? root : null });
      return `${on ? "enable" : "disable"} ${name}`;
    };
    return [
      root && ["Edit", "edit", () => edit(skill)],
      root && [state === "disabled" ? "Enable" : "Disable", "switch", () => flip(state === "disabled")],
      skill.managed && ["Delete", "delete", () => propose(`Delete ${name}`, { action: "delete", name, path })],
      skill.adoptable && state !== "shadowed" && ["Adopt", "adopt", () => propose(`Adopt ${name}`, { action: "adopt", name })],
    ]
      .filter(Boolean)
      .map(([text, key, action]) => {
        const node = button(text, () => act(action), `${text} ${name}${rivals && root ? ` in ${root}` : ""}`);
        node.dataset.key = `${key} ${path}`;
        return node;
      });
  }

  function card(skill) {
    const badge = (text, className = "quiet") => element("span", { className: `badge ${className}` }, text);
    return element(
      "li",
      {},
      element("h3", {}, skill.name),
      element("div", { className: "badges" }, badge(skill.state, skill.state), badge(kindOf(skill)), skill.root && badge(`root ${skill.root}`)),
      element("p", { className: "description", title: skill.description }, skill.description),
      ...skill.warnings.map((warning) => element("p", { className: "warn" }, warning)),
      element("p", { className: "place" }, skill.place),
      element("div", { className: "actions" }, ...actions(skill)),
    );
  }

  function draw() {
    const [typed, state, root, kind] = FILTERS.map((filter) => filter.value);
    const words = typed.toLowerCase().split(/\s+/);
    const matching = skills.filter(
      (skill) =>
        words.every((word) => `${skill.name} ${skill.description}`.toLowerCase().includes(word)) &&
        [[state, skill.state], [root, skill.root], [kind, kindOf(skill)]].every(([wanted, value]) => !wanted || wanted === value),
    );
    refill(byId("cards"), matching.slice(0, most).map(card));
    byId("more").hidden = matching.length <= most;
    byId("skill-count").textContent = skills.length
      ? `${matching.length.toLocaleString("en")} of ${skills.length.toLocaleString("en")}`
      : "No skills yet. Add one, or install some under Catalogs.";
  }

  for (const filter of FILTERS) {
    filter.oninput = () => {
      most = PAGE;
      draw();
    };
  }
  byId("more").onclick = () => {
    most += 2 * PAGE;
    draw();
  };
  byId("adopt-all").onclick = () => act(() => propose("Adopt every found skill", { action: "adopt" }));

  return (state) => {
    skills = state.skills.sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
    const found = skills.filter((skill) => skill.state === "found" && skill.adoptable).length;
    Object.assign(byId("adopt-all"), { hidden: !found, textContent: `Adopt all ${found} found` });
    const roots = byId("filter-root");
    const chosen = state.roots.includes(roots.value) ? roots.value : "";
    roots.replaceChildren(new Option("Any root", ""), ...state.roots.map((root) => new Option(root, root)));
    roots.value = chosen;
    draw();
  };
}
