// Shows what a change would do, and makes it only after a yes.

import { post } from "../api.js";
import { byId, element } from "../dom.js";

const COLOURS = { "+": "good", "-": "bad", "@": "quiet" };

function diff(lines) {
  const spans = lines.map((line) => element("span", { className: COLOURS[line[0]] ?? "" }, `${line}\n`));
  const block = element("pre", { className: "diff" });
  for (const span of spans) block.append(span);
  return lines.length > 0 && block;
}

function chooseCopy({ name, copies, diff: lines }, chosen) {
  const options = copies.map(({ path, label, changed }) =>
    element(
      "label",
      {},
      element("input", { type: "radio", name, onchange: () => {
        chosen.set(name, path);
        byId("proposal-yes").disabled = false;
      } }),
      ` ${label} (changed ${new Date(changed * 1000).toLocaleString()})`,
    ),
  );
  const legend = element("legend", {}, `The copies of ${name} differ. Which one stays?`);
  return element("fieldset", {}, legend, diff(lines), ...options);
}

function show(title, proposal, chosen) {
  const dialog = byId("proposal");
  const parts = [
    element("pre", {}, proposal.lines.join("\n")),
    diff(proposal.diff),
    ...proposal.notes.map((note) => element("p", { className: "warn" }, note)),
    ...proposal.dilemmas.map((each) => chooseCopy(each, chosen)),
  ];
  byId("proposal-title").textContent = title;
  byId("proposal-body").replaceChildren(...parts.filter(Boolean));
  byId("proposal-yes").disabled = !proposal.id;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}

// Resolves to what was done, or to null. A choice between copies makes a new proposal, which is shown too.
export async function propose(title, request, chosen = new Map()) {
  const proposal = await post("propose", { ...request, chosen: Object.fromEntries(chosen) });
  const before = chosen.size;
  if (!(await show(title, proposal, chosen))) return null;
  if (chosen.size > before) return propose(title, request, chosen);
  return (await post("confirm", { id: proposal.id })).done;
}
