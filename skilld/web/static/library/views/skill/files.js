// Lists a skill's files, and shows one of them.

import { Badge, Empty, Notice, Table } from "../../../shared/controls.js";
import { html, useEffect, useRef, useState } from "../../../shared/preact.js";
import { draftOf } from "../../drafts.js";
import { useLibrary, useRead } from "../../library.js";
import { Answer, useFirst } from "../../parts/layout.js";
import { Markdown } from "../../parts/markdown.js";
import { addressOf, skillAddress } from "../../router.js";
import { fileSize } from "../../wording.js";

function NumberedLines({ text, marked }) {
  const [lines, more] = useFirst(text.replace(/\n$/, "").split("\n"), Math.max(1000, marked + 100));
  const block = useRef();
  useEffect(() => block.current.querySelector("mark")?.scrollIntoView({ block: "center" }), [marked]);
  return html`<pre class="numbered" ref=${block}>
    ${lines.map((line, index) => html`<${index + 1 === marked ? "mark" : "span"}>${`${line}\n`}<//>`)}
  </pre>${more}`;
}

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

  function content({ text, document, is_cut: isCut }) {
    if (!text) return html`<${Empty} title=${text === null ? "This file is not text" : "This file is empty"} />`;
    return html`
      ${isCut && html`<${Notice} tone="warn">Only the first MiB of this file is shown.<//>`}
      <div class="card">
        ${document && isRendered ? html`<${Markdown} document=${document} skillId=${skill.id} />` : html`<${NumberedLines} text=${text} marked=${line} />`}
      </div>`;
  }

  return html`
    <div class="row">
      <a class="back" href=${skillAddress(skill.id, { tab: "files" })}>All files</a>
      <h2 class="mono" tabindex="-1" ref=${heading}>${name}</h2>
      ${isEditable && html`<${EditLink} skill=${skill} name=${name} />`}
      ${answer.data?.document && html`<div class="segments push" role="radiogroup" aria-label="Form">${form(true, "Rendered")}${form(false, "Source")}</div>`}
    </div>
    <${Answer} of=${answer}>${content}<//>`;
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
