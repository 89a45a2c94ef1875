// Makes a change, one at a time, and says what came of it.
//
// A request is an object whose `action` says what to do. The server proposes most of them first, and the user agrees.

import { post } from "../shared/api.js";
import { ask, Dialog } from "../shared/dialog.js";
import { html } from "../shared/preact.js";
import { clearToast, toast } from "../shared/toast.js";
import { isDisconnection, refresh } from "./library.js";
import { chooseCopies, showProposal } from "./parts/proposal.js";

// These need no yes, as they change only a choice that Undo takes back.
const AT_ONCE = ["switch", "dismiss", "set-add", "set-remove", "set-use"];
const SLOW_MILLISECONDS = 400;

let isBusy = false;
let problemsAtError = null; // what was wrong when the error in the toast came

const problemKeys = (library) => JSON.stringify(library?.problems.map(({ code, subject }) => [code, subject]));

// Clears the error in the toast once the problems have changed, as its cause may be gone.
export function clearStaleError(library) {
  if (problemsAtError === null || problemsAtError === problemKeys(library)) return;
  problemsAtError = null;
  clearToast();
}

export function focusTitle() {
  scrollTo(0, 0);
  document.querySelector("h1")?.focus({ preventScroll: true });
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
  if (proposal.dilemmas.length) {
    const chosen = await chooseCopies(proposal, preferredCopy);
    if (!chosen) return null;
    proposal = await send("propose", { ...request, chosen });
  }
  if (!(await showProposal(request.action, proposal))) return null;
  return { ...(await send("confirm", { id: proposal.id })), skipped: proposal.skipped.map(({ name }) => name) };
}

async function runCheck({ name }) {
  const result = await send("check", { name }, `Running the ${name} check…`);
  if (result.report.length) {
    refresh();
    await ask((close) => html`<${Dialog} wide title=${result.summary} cancel="Close" onClose=${close}>
      <pre class="block">${result.report.join("\n")}</pre>
    <//>`);
  }
  return { ...result, tone: { ok: "good", failed: "bad" }[result.status] ?? "warn" };
}

function carryOut(request, preferredCopy) {
  if (request.action === "check") return runCheck(request);
  return AT_ONCE.includes(request.action) ? send(request.action, request) : proposeAndConfirm(request, preferredCopy);
}

// Resolves to the server's result, or to null if nothing was done. `onError` shows a failure in the toast's place.
// `preferredCopy` is the path that is chosen at first, if the copies of a skill differ.
export async function perform(request, { onError, preferredCopy } = {}) {
  if (isBusy) return null;
  isBusy = true;
  problemsAtError = null;
  clearToast();
  try {
    const result = await carryOut(request, preferredCopy);
    if (result) {
      await refresh();
      toast([result.summary, ...result.warnings].join(" "), { tone: result.warnings.length ? "warn" : result.tone });
    }
    return result;
  } catch (error) {
    const library = await refresh();
    if (onError) onError(error);
    else if (!isDisconnection(error)) {
      problemsAtError = problemKeys(library);
      toast(error.message, { tone: "bad" });
    }
    return null;
  } finally {
    isBusy = false;
    requestAnimationFrame(keepFocusOnThePage);
  }
}

// The button that was pressed may be gone, such as with the card of a deleted skill.
function keepFocusOnThePage() {
  if (document.activeElement === document.body) document.querySelector("h1")?.focus({ preventScroll: true });
}
