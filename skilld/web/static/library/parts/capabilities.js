// Lists what a skill can do, or what an update gains, with what is grave first.

import { Badge } from "../../shared/controls.js";
import { html } from "../../shared/preact.js";
import { skillAddress } from "../router.js";
import { sentence } from "../wording.js";
import { useFirst } from "./layout.js";

// For the capabilities that are not grave. A grave one brings its own `fact`.
const HEADLINES = {
  script: "It has scripts that an agent may run",
  host: "It names hosts on the network",
  tools: "It lets the agent use tools without asking",
};

const headlineOf = ({ kind, fact, mention }) =>
  fact ? `It ${fact}` : mention ? `It mentions ${kind}, but ${mention}` : (HEADLINES[kind] ?? kind);

function Group({ headline, items, skillId }) {
  const [shown, more] = useFirst(items, 8);
  return html`<li class="stack tight">
    <p class="row"><b>${sentence(headline)}</b>${items[0].grave && html`<${Badge} tone="bad">grave<//>`}</p>
    <ul class="places">
      ${shown.map(({ kind, detail, path, line }) => {
        const place = kind === "script" ? path : `${path}:${line}`;
        const address = skillId && skillAddress(skillId, { tab: "files", file: path, line: kind === "script" ? "" : line });
        return html`<li>
          ${detail !== path && html`<code>${detail}</code>`}
          ${address ? html`<a class="mono" href=${address}>${place}</a>` : html`<span class="mono quiet">${place}</span>`}
        </li>`;
      })}
    </ul>
    ${more}
  </li>`;
}

// With `skillId`, each place is a link to that line of the skill's file.
export function Capabilities({ items, skillId }) {
  const groups = Map.groupBy(items.toSorted((one, other) => other.grave - one.grave), headlineOf);
  return html`<ul class="stack">
    ${[...groups].map(([headline, each]) => html`<${Group} key=${headline} headline=${headline} items=${each} skillId=${skillId} />`)}
  </ul>`;
}
