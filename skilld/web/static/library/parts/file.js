// Shows the text of one of a skill's files.

import { Empty, Notice } from "../../shared/controls.js";
import { html, useEffect, useRef } from "../../shared/preact.js";
import { useFirst } from "./layout.js";
import { Markdown } from "./markdown.js";

function NumberedLines({ text, marked }) {
  const [lines, more] = useFirst(text.replace(/\n$/, "").split("\n"), Math.max(1000, marked + 100));
  const block = useRef();
  useEffect(() => block.current.querySelector("mark")?.scrollIntoView({ block: "center" }), [marked]);
  return html`<pre class="numbered" ref=${block}>
    ${lines.map((line, index) => html`<${index + 1 === marked ? "mark" : "span"}>${`${line}\n`}<//>`)}
  </pre>${more}`;
}

export function FileText({ file: { text, document, is_cut: isCut }, isRendered, line = 0, skillId }) {
  if (!text) return html`<${Empty} title=${text === null ? "This file is not text" : "This file is empty"} />`;
  return html`
    ${isCut && html`<${Notice} tone="warn">Only the first MiB of this file is shown.<//>`}
    <div class="card">
      ${document && isRendered ? html`<${Markdown} document=${document} skillId=${skillId} />` : html`<${NumberedLines} text=${text} marked=${line} />`}
    </div>`;
}
