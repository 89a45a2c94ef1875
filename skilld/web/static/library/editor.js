// Edits the raw Markdown. The text stays in the box until it has been saved.

import { get } from "../api.js";
import { byId } from "../dom.js";
import { propose } from "./proposal.js";

// With no skill it adds one. Resolves to what was done, or to null.
export async function edit(skill) {
  const { text, digest } = await get("text", skill ? { name: skill.name, path: skill.path } : {});
  const [dialog, box, name, error] = ["editor", "editor-text", "editor-name", "editor-error"].map(byId);
  const title = skill ? `Edit ${skill.name}` : "Add a skill";
  byId("editor-title").textContent = title;
  byId("editor-name-row").hidden = Boolean(skill);
  [box.value, name.value, error.textContent] = [text, "", ""];
  const untouched = box.value;
  const mayClose = () => box.value === untouched || confirm("Throw away your changes?");
  name.oninput = () => {
    box.value = box.value.replace(/^name:.*$/m, () => `name: ${name.value}`);
  };
  dialog.oncancel = (event) => mayClose() || event.preventDefault();
  byId("editor-cancel").onclick = () => mayClose() && dialog.close();

  let done = null;
  byId("editor-form").onsubmit = async (event) => {
    event.preventDefault();
    const subject = skill ? { action: "edit", name: skill.name, path: skill.path, digest } : { action: "add", name: name.value };
    error.textContent = "";
    try {
      done = await propose(title, { ...subject, text: box.value });
      if (done) dialog.close();
    } catch (refusal) {
      error.textContent = refusal.message;
    }
  };
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(done);
  });
}
