// Builds a Markdown document from the tree of elements that the server has made of it.

import { Table } from "../../shared/controls.js";
import { h, html } from "../../shared/preact.js";
import { skillAddress } from "../router.js";

export function Markdown({ document: { frontmatter, body }, skillId }) {
  let tables = 0;

  function build(node) {
    if (typeof node === "string") return node;
    const { tag, href, file, start } = node;
    const children = node.children.map(build);
    if (tag === "table") return html`<${Table} label="Table ${++tables}">${children}<//>`;
    if (file && !skillId) return children; // it is not installed, so it has no view
    if (file) return html`<a href=${skillAddress(skillId, { tab: "files", file })}>${children}</a>`;
    if (href) return html`<a href=${href} title=${href} target="_blank" rel="noopener noreferrer">${children}</a>`;
    return h(tag, { start }, ...children);
  }

  return html`<article class="markdown">
    ${frontmatter !== null && html`<details class="frontmatter"><summary>Frontmatter</summary><pre>${frontmatter}</pre></details>`}
    ${body.length ? body.map(build) : html`<p class="quiet">The file has no more text.</p>`}
  </article>`;
}
