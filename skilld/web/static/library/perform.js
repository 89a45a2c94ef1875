// Makes a change, one at a time, and says what came of it.
//
// A request is an object with the `action` and the fields of a class in requests.py.
// The server proposes most of them first, and the user agrees.

import { post } from "../shared/api.js";
import { Notice } from "../shared/controls.js";
import { ask, Dialog } from "../shared/dialog.js";
import { html } from "../shared/preact.js";
import { clearToast, toast } from "../shared/toast.js";
import { refresh } from "./library.js";
import { chooseCopies, showProposal } from "./parts/proposal.js";

// The selectors that mean exactly these skills: by their names, or each source by its place.
export const byName = (...names) => names.map((name) => `name:${name}`);
export const byPlace = (...skills) => skills.map((skill) => `path:${skill.path}`);

// These need no yes, as they change only a choice that Undo takes back.
const AT_ONCE = ["enable", "disable", "dismiss", "set add", "set remove", "set use"];
const SLOW_MILLISECONDS = 400;

let isBusy = false;
let problemsAtComplaint = null; // what was wrong when the error or the warning in the toast came

const problemKeys = (library) => JSON.stringify(library?.problems.map(({ code, subject }) => [code, subject]));

function say(text, tone, library) {
  problemsAtComplaint = tone === "good" ? null : problemKeys(library);
  toast(text, { tone });
}

// Clears an error or a warning once the problems have changed, as its cause may be gone.
export function clearStaleComplaint(library) {
  if (problemsAtComplaint === null || problemsAtComplaint === problemKeys(library)) return;
  problemsAtComplaint = null;
  clearToast();
}

export const focusTitleInPlace = () => document.querySelector("h1")?.focus({ preventScroll: true });

export function focusTitle() {
  scrollTo(0, 0);
  focusTitleInPlace();
}

async function send(path, body, waitingText = "Working…") {
  const timer = setTimeout(() => toast(waitingText, { tone: "info" }), SLOW_MILLISECONDS);
  try {
    return await post(path, body);
  } finally {
    clearTimeout(timer);
    clearToast();
  }
}

async function proposeAndConfirm(request, preferredCopy) {
  let proposal = await send("propose", request);
  if (proposal.differing.length) {
    const kept = await chooseCopies(proposal, preferredCopy);
    if (!kept) return null;
    proposal = await send("propose", { ...request, kept });
  }
  if (!(await showProposal(proposal))) return null;
  return { ...(await send("confirm", { id: proposal.id })), skipped: proposal.skipped.map(({ name }) => name) };
}

// A report goes in a dialog. Only a check that has none leaves a result for the toast.
async function runCheck(request) {
  const result = await send("check", request, `Running the ${request.name} check…`);
  if (!result.report.length) return { ...result, tone: { ok: "good", failed: "bad" }[result.status] ?? "warn" };
  await refresh();
  await ask((close) => html`<${Dialog} wide title=${result.summary} cancel="Close" onClose=${close}>
    ${result.warnings.map((warning) => html`<${Notice} tone="warn">${warning}<//>`)}
    <pre class="block">${result.report.join("\n")}</pre>
  <//>`);
  return null;
}

async function carryOut(request, preferredCopy) {
  if (request.action === "check") return runCheck(request);
  const isAtOnce = AT_ONCE.includes(request.action) && !request.project; // forgetting a project asks first
  return isAtOnce ? send("choose", request) : proposeAndConfirm(request, preferredCopy);
}

// Resolves to the server's result, or to null if nothing was done. `onError` shows a failure in the toast's place.
// `preferredCopy` is the path that is chosen at first, if the copies of a skill differ.
export async function perform(request, { onError, preferredCopy } = {}) {
  if (isBusy) {
    toast("One thing at a time: the last one is still under way.", { tone: "info" });
    return null;
  }
  isBusy = true;
  problemsAtComplaint = null;
  clearToast();
  try {
    // The page may show the change before the reading below ends, and must then take the next click.
    const result = await carryOut(request, preferredCopy).finally(() => (isBusy = false));
    if (result) {
      const { summary, warnings, tone = "good" } = result;
      say([summary, ...warnings].join(" "), warnings.length ? "warn" : tone, await refresh());
    }
    return result;
  } catch (error) {
    const library = await refresh();
    if (error.kind === "away") error.message = "skilld did not answer, so that may not have been done.";
    if (onError) onError(error);
    else say(error.message, "bad", library);
    return null;
  } finally {
    requestAnimationFrame(keepFocusOnThePage);
  }
}

// The button that was pressed may be gone, such as with the card of a deleted skill.
function keepFocusOnThePage() {
  if (document.activeElement === document.body) focusTitleInPlace();
}
