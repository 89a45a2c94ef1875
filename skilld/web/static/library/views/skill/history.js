// Lists the recorded versions of a skill, each with its diff and a button that brings it back.

import { Badge, Button, Empty } from "../../../shared/controls.js";
import { html } from "../../../shared/preact.js";
import { useLibrary, useRead } from "../../library.js";
import { Diff } from "../../parts/diff.js";
import { Answer, Fold, Time, useFirst } from "../../parts/layout.js";
import { byName, perform } from "../../perform.js";
import { skillAddress } from "../../router.js";
import { plural, sentence, someOf } from "../../wording.js";

function summaryOf(version) {
  if (version.first) return `First recorded, with ${plural(version.added.length, "file")}.`;
  const parts = [
    version.renamed_from && `renamed from ${version.renamed_from}`,
    version.moved_from && `moved from ${version.moved_from}`,
    ...["changed", "added", "removed"].map((verb) => version[verb].length > 0 && `${verb} ${someOf(version[verb])}`),
  ];
  return sentence(parts.filter(Boolean).join("; ") || "the same files");
}

// A command for many skills names them all.
const shortened = (command) => (command.length > 40 ? `${command.slice(0, 39)}…` : command);

function VersionDiff({ version }) {
  return html`<${Answer} of=${useRead("version", { name: version.label, version: version.id })}>
    ${({ diff }) => (diff.length ? html`<${Diff} lines=${diff} />` : html`<p class="quiet small-text">No file differs.</p>`)}
  <//>`;
}

function Version({ version, isLatest, isOpen }) {
  // Without the daemon, the skill may have changed since even its latest version.
  const mayDiffer = !useLibrary().daemon || !isLatest || version.gone;
  const restore = () => perform({ action: "restore", names: byName(version.label), version: Number(version.id) });
  return html`<li class="stack tight">
    <div class="split">
      <p class="row">
        <b>Version ${version.id}</b>
        ${isLatest && html`<${Badge} tone=${version.gone ? "warn" : "good"}>${version.gone ? "the last before it went" : "latest"}<//>`}
        ${!version.whole && html`<${Badge} tone="warn">half saved or half deleted<//>`}
        <span class="quiet small-text"><${Time} at=${version.at} />${version.cause && `, by ${shortened(version.cause)}`}</span>
      </p>
      ${mayDiffer && html`<${Button} small aria-label="Restore version ${version.id}" onClick=${restore}>Restore<//>`}
    </div>
    <${Fold} key=${isOpen} class="stack-content" summary=${summaryOf(version)} open=${isOpen}>${() => html`<${VersionDiff} version=${version} />`}<//>
  </li>`;
}

function Versions({ versions, opened }) {
  const [shown, more] = useFirst(versions, Math.max(20, versions.findIndex(({ id }) => id === opened) + 1));
  return html`<div class="card">
    <ol class="divided" aria-label="Versions">
      ${shown.map((version, index) => html`<${Version} key=${version.id} version=${version} isLatest=${index === 0} isOpen=${version.id === opened} />`)}
    </ol>
    ${more}
  </div>`;
}

export function History({ skill, query }) {
  function whyEmpty(isOn) {
    if (!isOn) return "The history is switched off in the config.";
    if (skill.state === "found") return "Only the skills in your library are recorded. Adopt this one to keep its history.";
    return "The daemon records each change to a skill, and so does skilld sync, unless the config has history = false for its folder.";
  }
  return html`<${Answer} of=${useRead("versions", { id: skill.id })}>
    ${({ versions, is_on: isOn, moved_to: movedTo }) => {
      if (versions.length) return html`<${Versions} versions=${versions} opened=${query.version} />`;
      if (movedTo) return html`<${Empty} title="It was moved or renamed">It went to <a href=${skillAddress(movedTo)}>${movedTo}</a>.<//>`;
      return html`<${Empty} title="No version is recorded">${whyEmpty(isOn)}<//>`;
    }}
  <//>`;
}
