// Keeps typed text until it is saved or thrown away.
//
// The server keeps a draft, because the page may come back on another port. Until the server has it, the tab's own
// storage does, so that not even a reload right after a key loses anything.

import { get, post } from "../shared/api.js";
import { confirm } from "../shared/dialog.js";
import { useEffect, useState } from "../shared/preact.js";

const PAUSE_MILLISECONDS = 300;
const timers = new Map();
const unsent = new Map(); // a draft's JSON, by its key
let lastSending = Promise.resolve();

function rememberUnsent(key, json) {
  unsent.set(key, json);
  try {
    sessionStorage.setItem(`draft ${key}`, json);
  } catch {
    // The storage is full or switched off. The browser still asks before it leaves an unsent draft.
  }
}

function unsentDraft(key) {
  try {
    return unsent.get(key) ?? sessionStorage.getItem(`draft ${key}`);
  } catch {
    return null;
  }
}

function send(key) {
  clearTimeout(timers.get(key));
  lastSending = lastSending
    .then(async () => {
      const json = unsent.get(key);
      if (json === undefined) return;
      await post("keep-draft", { key, draft: JSON.parse(json) ?? {} });
      if (unsent.get(key) !== json) return;
      unsent.delete(key);
      sessionStorage.removeItem(`draft ${key}`);
    })
    .catch(() => {}); // it stays unsent, and goes with the next change
  return lastSending;
}

addEventListener("beforeunload", (event) => unsent.size && event.preventDefault());

export const confirmDiscarding = () =>
  confirm({ title: "Throw away your draft?", body: "This cannot be undone.", yes: "Throw it away", danger: true });

// Resolves once the server knows.
export function discardDraft(key) {
  rememberUnsent(key, "null");
  return send(key);
}

// Returns [draft, setDraft]. A draft is an object of texts, null if there is none, and undefined until that is known.
// `setDraft(null)` discards it.
export function useDraft(key) {
  const [draft, setState] = useState();

  function setDraft(value) {
    setState(value);
    if (value === null) return discardDraft(key);
    rememberUnsent(key, JSON.stringify(value));
    clearTimeout(timers.get(key));
    timers.set(key, setTimeout(send, PAUSE_MILLISECONDS, key));
  }

  useEffect(() => {
    const json = unsentDraft(key);
    if (json) setDraft(JSON.parse(json));
    else get("draft", { key }).then((answer) => setState(answer.draft), () => setState(null));
  }, [key]);
  return [draft, setDraft];
}
