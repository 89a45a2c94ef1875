// Keeps typed text until it is saved or thrown away.
//
// The server keeps a draft, because the page may come back on another port. Until the server has it, the tab's own
// storage does, so that not even a reload right after a key loses anything.
//
// A draft's subject is its view's name, and then the skill that it is about. Each form that is opened writes under a key
// of its own, so no tab can overwrite another's draft. The draft that it went on from is removed only if it is unchanged.

import { get, post } from "../shared/api.js";
import { confirm } from "../shared/dialog.js";
import { useEffect, useRef, useState } from "../shared/preact.js";
import { toast } from "../shared/toast.js";
import { currentRoute, setQuery } from "./router.js";

const PAUSE_MILLISECONDS = 300;
const lastWrites = new Map(); // by subject; each is { key, unsent }, where `unsent` is a request that has not arrived
const unsent = new Map(); // by key
let timer;
let lastSending = Promise.resolve();

const subjectOf = (key) => key.replace(/ [0-9a-f-]{36}$/, "");

// Returns [view, skill].
export const partsOf = (key) => subjectOf(key).match(/^([^/]*)\/?(.*)$/s).slice(1);

function remember(subject, write) {
  lastWrites.set(subject, write);
  try {
    sessionStorage.setItem(`draft ${subject}`, JSON.stringify(write));
  } catch {
    // The storage is full or switched off. The browser still asks before it leaves an unsent draft.
  }
}

function lastWrite(subject) {
  try {
    return lastWrites.get(subject) ?? JSON.parse(sessionStorage.getItem(`draft ${subject}`));
  } catch {
    return null;
  }
}

// Returns the key of this tab's draft of a subject, or else that of the newest, if there is one.
export function draftOf(library, subject) {
  const keys = Object.keys(library.drafts).filter((key) => subjectOf(key) === subject);
  return keys.find((key) => key === lastWrite(subject)?.key) ?? keys.at(-1);
}

// Resolves once the server has all drafts, or has failed to take one. That one goes with the next change.
function sendAll() {
  clearTimeout(timer);
  lastSending = lastSending
    .then(async () => {
      for (const [key, request] of [...unsent]) {
        await post("keep-draft", request);
        if (unsent.get(key) !== request) continue;
        unsent.delete(key);
        if (lastWrite(subjectOf(key))?.key === key) remember(subjectOf(key), { key });
      }
    })
    .catch((error) => toast(`skilld did not get your draft, so keep this tab open. ${error.message}`, { tone: "bad" }));
  return lastSending;
}

addEventListener("beforeunload", (event) => unsent.size && event.preventDefault());

export const confirmDiscarding = () =>
  confirm({ title: "Throw away your draft?", body: "This cannot be undone.", yes: "Throw it away", danger: true });

// Resolves once the server knows.
export function discardDraft(key) {
  unsent.set(key, { key, draft: {} });
  return sendAll();
}

// Resolves to the { key, draft } to go on from: the one that the address names, or else this tab's last one.
async function draftToOpen(subject) {
  const last = lastWrite(subject);
  if (last?.unsent) {
    if (!unsent.has(last.key)) unsent.set(last.key, last.unsent);
    sendAll();
  }
  const named = currentRoute().query.draft;
  const key = named && subjectOf(named) === subject ? named : last?.key;
  if (!key) return {};
  if (key !== last?.key) remember(subject, { key });
  if (key === named) setQuery({ draft: "" });
  const { draft } = unsent.get(key) ?? (await get("draft", { key }));
  return draft && Object.keys(draft).length > 0 ? { key, draft } : {};
}

// Returns [draft, setDraft]. A draft is an object of texts, null if there is none, and undefined until that is known.
// `setDraft(null)` discards it, and resolves once the server knows.
export function useDraft(subject) {
  const [draft, setState] = useState();
  const form = useRef();

  function setDraft(value) {
    const { key, opened } = form.current;
    const request = { key, draft: value ?? {}, earlierKey: opened.key, earlierDraft: opened.draft };
    setState(value);
    unsent.set(key, request);
    remember(subject, { key, unsent: request });
    if (value === null) return sendAll();
    clearTimeout(timer);
    timer = setTimeout(sendAll, PAUSE_MILLISECONDS);
  }

  function open(opened) {
    form.current = { key: `${subject} ${crypto.randomUUID()}`, opened };
    setState(opened.draft ?? null);
  }

  useEffect(() => {
    draftToOpen(subject).then(open, (error) => {
      toast(`Your earlier draft could not be opened. ${error.message}`, { tone: "bad" });
      open({});
    });
  }, [subject]);
  return [draft, setDraft];
}
