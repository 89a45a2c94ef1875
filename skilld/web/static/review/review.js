// Holds the review, and saves each edit of it.
//
// An edit waits in the outbox until the server has stored it, and the page shows the stored review with those edits
// laid over it. So nothing typed is lost, and nothing looks saved that is not. Requests go out one at a time.
// An edit is stale if something else has changed the same thing since the page showed it. The server refuses that.

import { get, post } from "../shared/api.js";
import { useLayoutEffect, useState } from "../shared/preact.js";
import { audit, hasText, inventory, say, takeAudit } from "./audit.js";

const TYPING_PAUSE_MILLISECONDS = 300;
const PULSE_MILLISECONDS = 1000;
const pageId = Math.random().toString(36).slice(2);
const outbox = new Map(); // by kind and id; each entry is { change, error, isStale }
let serial = 0;
let requests = Promise.resolve();
let typingTimer;
let redraw = () => {};
let rows;

// The server's latest answer: the review, and the totals, effects and faults that follow from it.
export let stored;

function take(answer) {
  stored = answer;
  rows = new Map(answer.review.decisions.map((row) => [row.skillId, row]));
}
take(audit);

// Renders the calling component, and so all below it, whenever the review changes.
export function useReview() {
  const [, setTick] = useState(0);
  useLayoutEffect(() => {
    redraw = () => setTick((tick) => tick + 1);
  }, []);
}

// Reading

export const storedRow = (id) => rows.get(id);
export const waitingChange = (kind, id) => outbox.get(`${kind} ${id}`)?.change;
export const decisionOf = (id) => waitingChange("draft", id)?.decision ?? rows.get(id)?.decision;
export const isCritical = (id) => waitingChange("critical", id)?.on ?? rows.get(id)?.rareCritical;
export const noteOf = (id) => waitingChange("notes", id)?.text ?? rows.get(id)?.notes;

const failedEdits = () => [...outbox.values()].filter(({ error }) => error);
export const failedEditOf = (id) => failedEdits().find(({ change }) => change.id === id);

export function progress() {
  const faults = Object.keys(stored.faults).length;
  return {
    faults,
    unsaved: failedEdits().length,
    isSaving: outbox.size > 0,
    isComplete: stored.review.reviewStatus === "complete" && outbox.size === 0 && faults === 0,
  };
}

// Returns a failure's message, in the page's language where it has one.
export function explain(error) {
  const key = `problem.${error.problem?.code}`;
  return hasText(key) ? say(key, { command: audit.commands.audit }) : error.message;
}

// Saving

function inTurn(request) {
  const result = requests.then(request).finally(() => redraw());
  requests = result.catch(() => {});
  return result;
}

const send = (change, options) => post("save", { ...change, audit: inventory.auditId }, options);

async function readAgain() {
  const fresh = await get("state").catch(() => null);
  if (fresh?.review.auditId === inventory.auditId) take(fresh);
}

// Saves a change of one skill or plugin. With `typing`, it waits a moment for the next key.
export function edit(change, { typing = false } = {}) {
  const key = `${change.kind} ${change.id}`;
  const stamp = `${pageId} ${String(++serial).padStart(9, "0")}`;
  const seen = outbox.get(key)?.change.seen ?? stored.revisions[change.id]?.[change.kind];
  outbox.delete(key); // so that it goes to the end
  outbox.set(key, { change: { ...change, stamp, seen }, error: null });
  redraw();
  clearTimeout(typingTimer);
  if (typing) typingTimer = setTimeout(saveEdits, TYPING_PAUSE_MILLISECONDS);
  else saveEdits();
}

export function dropEdit(change) {
  outbox.delete(`${change.kind} ${change.id}`);
  redraw();
}

// Saves a stale edit after all, over what the page now shows as stored.
export function insistOn(change) {
  dropEdit(change);
  edit(change);
}

// Sends every edit in the outbox, also those that have failed before.
export function saveEdits() {
  return inTurn(async () => {
    for (const [key, entry] of [...outbox]) {
      if (outbox.get(key) !== entry) continue; // a later edit has replaced it
      try {
        take(await send(entry.change, { keepalive: true }));
        if (outbox.get(key) === entry) outbox.delete(key);
      } catch (error) {
        entry.isStale = error.problem?.code === "changed-meanwhile";
        if (entry.isStale) await readAgain();
        entry.error = explain(error);
      }
    }
  });
}

// Runs a change of the whole review after the edits before it, and resolves to the server's answer.
// It fails if one of those edits is not saved, because the server would then act on other choices than are shown.
export function changeAll(change) {
  saveEdits();
  return inTurn(async () => {
    const [failed] = failedEdits();
    if (failed) throw new Error(failed.error);
    try {
      take(await send(change));
      return stored;
    } catch (error) {
      // The cause may be new, such as a project that was deleted, and then its row should show it.
      if (error.kind === "refused") await readAgain();
      throw error;
    }
  });
}

// Follows what the terminal does, such as `plan` and `apply`. <ConnectionNotice /> reports a failure.
async function follow() {
  const answer = !document.hidden && (await get("pulse").catch(() => null));
  if (answer && answer.pulse !== audit.pulse) {
    await inTurn(async () => {
      const fresh = await get("audit").catch(() => null);
      if (fresh?.review.auditId !== inventory.auditId) return Object.assign(audit, { pulse: fresh?.pulse });
      takeAudit(fresh);
      take(fresh);
    });
  }
  setTimeout(follow, PULSE_MILLISECONDS);
}
setTimeout(follow, PULSE_MILLISECONDS);

addEventListener("focus", () => inTurn(readAgain));

// A page that closes cannot wait for its turn. The stamps let the server drop an edit that arrives too late.
addEventListener("pagehide", () => {
  document.activeElement?.blur(); // a project that is typed but not yet added becomes an edit
  for (const { change } of outbox.values()) send(change, { keepalive: true }).catch(() => {});
});
addEventListener("beforeunload", (event) => failedEdits().length > 0 && event.preventDefault());
