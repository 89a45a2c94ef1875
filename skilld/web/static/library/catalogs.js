// Searches the catalogs, and installs from them or from any source.

import { get } from "../api.js";
import { button, byId, element } from "../dom.js";
import { propose } from "./proposal.js";

const MOST = 300;

export function catalogsView(act) {
  const note = byId("catalog-note");
  let offers = [];

  async function install(source, name) {
    const before = note.textContent;
    note.textContent = "Fetching…";
    try {
      return await propose(`Install ${name || source}`, { action: "install", source, name });
    } finally {
      note.textContent = before;
    }
  }

  function draw() {
    const cards = offers.slice(0, MOST).map(({ name, description, where, installed }) =>
      element(
        "li",
        {},
        element("h3", {}, name),
        element("p", { className: "description", title: description }, description),
        element("p", { className: "place" }, installed ? `${where}; you have a skill of this name` : where),
        element("div", { className: "actions" }, button("Install", () => act(() => install(where, name)), `Install ${name}`)),
      ),
    );
    byId("offers").replaceChildren(...cards);
  }

  byId("catalog-form").onsubmit = async (event) => {
    event.preventDefault();
    note.textContent = "Searching…";
    try {
      const { results, problems } = await get("search", { words: byId("catalog-words").value });
      offers = results;
      const shown = results.length > MOST ? `, of which the first ${MOST} are shown` : "";
      note.textContent = [`${results.length} found${shown}.`, ...problems.map((problem) => problem.message)].join(" ");
      draw();
    } catch (failure) {
      note.textContent = failure.message;
    }
  };
  byId("source-form").onsubmit = (event) => {
    event.preventDefault();
    act(() => install(byId("source").value.trim(), byId("source-name").value.trim()));
  };

  return (state) => {
    byId("catalog-form").hidden = !state.catalogs.length;
    if (!state.catalogs.length) note.textContent = "To search catalogs, add [[catalogs]] to the config.";
  };
}
