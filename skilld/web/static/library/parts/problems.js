// Shows problems. Each command in a remedy is a button: it does the same, or else it copies the command.

import { Badge, Button } from "../../shared/controls.js";
import { confirm } from "../../shared/dialog.js";
import { html } from "../../shared/preact.js";
import { toast } from "../../shared/toast.js";
import { useLibrary } from "../library.js";
import { byName, perform } from "../perform.js";
import { skillAddress } from "../router.js";
import { useFirst } from "./layout.js";

// The requests that only show something, and the tab of a skill's view that has it.
const TABS = { why: "agents", history: "history" };

// One thing that needs the user: a word for its kind, what is wrong, and its buttons.
export function Need({ tone, word, text, hint, children }) {
  return html`<li class="need">
    <p><${Badge} tone=${tone}>${word}<//></p>
    <div class="stack tight">
      <p>${text}</p>
      ${hint && html`<p class="quiet small-text">${hint}</p>`}
      <div class="row">${children}</div>
    </div>
  </li>`;
}

async function copy(command) {
  await navigator.clipboard.writeText(command).then(
    () => toast("Copied. Paste it into a terminal."),
    () => toast("The browser did not let the page copy it. Select the command, and copy it yourself.", { tone: "bad" }),
  );
}

function Step({ step, skill }) {
  const { text, button, command, request } = step;
  const tab = TABS[request?.action];
  if (tab && skill) {
    return html`<a class="button small" href=${skillAddress(skill, { tab, version: request.diff })}>${button}</a>`;
  }
  if (request && !tab) return html`<${Button} small title=${command} onClick=${() => perform(request)}>${button}<//>`;
  return html`<span class="small-text">
    ${text}: <code>${command}</code> <${Button} small aria-label="Copy ${command}" onClick=${() => copy(command)}>Copy<//>
  </span>`;
}

export async function dismiss({ code, name }) {
  const body = `No ${code} warning will be reported again, whatever it is about. The overview lists what is dismissed.`;
  if (name || (await confirm({ title: `Dismiss every ${code} warning?`, body, yes: "Dismiss all" }))) {
    await perform({ action: "dismiss", code, names: name ? byName(name) : [] });
  }
}

export function Problem({ problem, hideLink }) {
  const { code, severity, message, steps, skill, dismissal } = problem;
  const card = useLibrary().byId.get(skill);
  const hint = steps.filter((step) => !step.command).map((step) => step.text).join(" ");
  return html`<${Need} tone=${severity === "error" ? "bad" : "warn"} word=${code} text=${message} hint=${hint}>
    ${steps.filter((step) => step.command).map((step) => html`<${Step} step=${step} skill=${skill} />`)}
    ${card && !hideLink && html`<a class="button small plain" href=${skillAddress(skill)}>Open ${card.name}</a>`}
    ${dismissal && html`<${Button} small kind="plain" onClick=${() => dismiss(dismissal)}>Dismiss<//>`}
  <//>`;
}

// The problems of one code. Only the first few show, so that they cannot hide those of another.
export function ProblemGroup({ problems }) {
  const [shown, more] = useFirst(problems, 3);
  const { code, severity, dismissal } = problems[0];
  const canDismissAll = dismissal && severity === "warning";
  return html`
    ${shown.map((problem) => html`<${Problem} key=${problem.subject} problem=${problem} />`)}
    ${more && html`<li class="row centred">
      ${more}
      ${canDismissAll && html`<${Button} small kind="plain" onClick=${() => dismiss({ code })}>Dismiss every ${code} warning<//>`}
    </li>`}`;
}
