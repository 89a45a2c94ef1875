// Shows a unified diff, folded by file.

import { html, useMemo } from "../../shared/preact.js";
import { number } from "../wording.js";
import { Fold, useFirst } from "./layout.js";

const MOST_OPEN_LINES = 120; // a longer diff starts with every file folded
const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
const KINDS = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

const withoutSide = (text) => text.replace(/^(new|version-\d+)\//, "");

// Returns the files, each with its lines, and the remarks between them, such as on a binary file.
// A hunk's header says how long it is, so a changed line that looks like a file's header is not taken for one.
function parse(lines) {
  const files = [];
  const remarks = [];
  let left = 0; // of the hunk's lines, in which an unchanged one counts twice
  lines.forEach((line) => {
    const hunk = left === 0 && HUNK.exec(line);
    if (hunk) left = Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1);
    else if (left > 0 && line[0] !== "\\") left -= line[0] === " " ? 2 : 1;
    else if (line.startsWith("+++ ")) return files.push({ name: line.slice(4), lines: [] });
    else if (line.startsWith("--- ")) return;
    else if (line[0] !== "\\") return remarks.push(line);
    files.at(-1).lines.push(line);
  });
  return { files, remarks };
}

function Lines({ lines }) {
  const [shown, more] = useFirst(lines, 500);
  return html`<pre class="diff-lines">${shown.map((line) => html`<span class=${KINDS[line[0]]}>${`${line}\n`}</span>`)}</pre>${more}`;
}

function File({ name, lines, open }) {
  const count = (sign) => number(lines.filter((line) => line[0] === sign).length);
  const summary = html`<span class="mono">${withoutSide(name)}</span>${" "}
    <span class="diff-counts"><span class="good">+${count("+")}</span> <span class="bad">−${count("-")}</span></span>`;
  return html`<${Fold} class="diff-file" summary=${summary} open=${open}>${() => html`<${Lines} lines=${lines} />`}<//>`;
}

export function Diff({ lines }) {
  const { files, remarks } = useMemo(() => parse(lines), [lines]);
  const [shown, more] = useFirst([...files, ...remarks], 30);
  if (!lines.length) return null;
  return html`<div class="diff">
    ${shown.map((each) => each.lines
      ? html`<${File} ...${each} open=${lines.length <= MOST_OPEN_LINES} />`
      : html`<p class="diff-file mono quiet">${withoutSide(each)}</p>`)}
    ${more}
  </div>`;
}
