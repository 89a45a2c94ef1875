// The installed plugins, each of which can be switched on or off as a whole.

import { Badge } from "../shared/controls.js";
import { html } from "../shared/preact.js";
import { audit, inventory, say } from "./audit.js";
import { SaveError, Segments } from "./controls.js";
import { edit, stored, waitingChange } from "./review.js";

const OPTIONS = [["", say("plugins.as-is")], ["on", say("plugins.on")], ["off", say("plugins.off")]];
const installed = inventory.plugins.filter((plugin) => plugin.installed);

function Plugin({ plugin: { id, skillCount } }) {
  const enabled = id in audit.pluginStates ? audit.pluginStates[id] === "on" : null;
  const state = waitingChange("plugin", id)?.text ?? stored.review.plugins[id] ?? "";
  return html`<div class="skill">
    <div class="row">
      <h3>${id}</h3>
      ${enabled !== null && html`<${Badge}>${say(enabled ? "plugins.is-on" : "plugins.is-off")}<//>`}
      ${skillCount !== null && html`<span class="hint">${say("list.count", { count: skillCount })}</span>`}
      <span class="push"><${Segments} label=${id} options=${OPTIONS} value=${state} onChange=${(text) => edit({ kind: "plugin", id, text })} /></span>
    </div>
    <${SaveError} id=${id} />
  </div>`;
}

export function Plugins() {
  return installed.length > 0 && html`<section class="stack" aria-labelledby="plugins-title">
    <h2 id="plugins-title">${say("plugins")}</h2>
    <p class="hint">${say("plugins.help")}</p>
    <div class="skills">${installed.map((plugin) => html`<${Plugin} key=${plugin.id} plugin=${plugin} />`)}</div>
  </section>`;
}
