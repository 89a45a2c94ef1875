// Lists a skill's files, and shows one of them.

import { Badge, Table } from "../../../shared/controls.js";
import { html, useEffect, useRef, useState } from "../../../shared/preact.js";
import { draftOf } from "../../drafts.js";
import { useLibrary, useRead } from "../../library.js";
import { FileText } from "../../parts/file.js";
import { Answer, useFirst } from "../../parts/layout.js";
import { addressOf, skillAddress } from "../../router.js";
import { fileSize } from "../../wording.js";

function EditLink({ skill, name }) {
  const address = name === "SKILL.md" ? skill.id : `${skill.id}//${name}`;
  const draft = draftOf(useLibrary(), `edit/${address}`);
  return html`<a class="button small" href=${addressOf("edit", address, { draft })}>${draft ? "Edit your draft of this file" : "Edit this file"}</a>`;
}

function File({ skill, name, line }) {
  const answer = useRead("file", { id: skill.id, name });
  const [isRendered, setRendered] = useState(!line && name !== "SKILL.md");
  const isEditable = skill.state !== "found" && !skill.plugin && typeof answer.data?.text === "string" && !answer.data.is_cut;
  const heading = useRef();
  useEffect(() => heading.current.focus({ preventScroll: true }), []);
  const form = (value, label) => html`<label><input type="radio" name="form" checked=${isRendered === value} onChange=${() => setRendered(value)} />${label}</label>`;

  return html`
    <div class="row">
      <a class="back" href=${skillAddress(skill.id, { tab: "files" })}>All files</a>
      <h2 class="mono" tabindex="-1" ref=${heading}>${name}</h2>
      ${isEditable && html`<${EditLink} skill=${skill} name=${name} />`}
      ${answer.data?.document && html`<div class="segments push" role="radiogroup" aria-label="Form">${form(true, "Rendered")}${form(false, "Source")}</div>`}
    </div>
    <${Answer} of=${answer}>${(file) => html`<${FileText} file=${file} isRendered=${isRendered} line=${line} skillId=${skill.id} />`}<//>`;
}

function FileList({ skill, files }) {
  const [shown, more] = useFirst(files, 100);
  return html`<${Table} label="Files">
    <thead><tr><th scope="col">File</th><th scope="col" class="number">Size</th></tr></thead>
    <tbody>
      ${shown.map(({ name, size, executable, link }) => html`<tr key=${name}>
        <th scope="row">
          ${size === null
            ? html`<span class="mono">${name}/</span> <${Badge}>packages, not read<//>`
            : html`<a class="mono" href=${skillAddress(skill.id, { tab: "files", file: name })}>${name}</a>`}
          ${executable && html` <${Badge}>executable<//>`}${link && html` <${Badge}>link to ${link}<//>`}
        </th>
        <td class="number quiet unbroken">${size !== null && fileSize(size)}</td>
      </tr>`)}
    </tbody>
  <//>${more}`;
}

export function Files({ skill, details, query: { file, line } }) {
  if (file) return html`<${File} key=${file} skill=${skill} name=${file} line=${Number(line) || 0} />`;
  return html`<${FileList} skill=${skill} files=${details.files} />`;
}
