// Keeps the page's picture of the library current, and lets a view read more from the server.

import { get } from "../shared/api.js";
import { createContext, useContext, useEffect, useState } from "../shared/preact.js";
import { useKept } from "./router.js";

const PULSE_MILLISECONDS = 1000;
const PULSES_PER_READING = 10; // without a daemon, a change on disk leaves no trace in the pulse

export const Library = createContext(null);

// The server's state, with `byId` for its skills, and a `revision` that grows whenever anything may have changed.
export const useLibrary = () => useContext(Library);

let publish = () => {};
let latestReading = Promise.resolve();
let last = { text: "", pulse: "", library: null };

async function read(onlyIfChanged) {
  try {
    const { pulse } = await get("pulse");
    const state = await get("state");
    const text = JSON.stringify(state);
    if (!onlyIfChanged || text !== last.text) {
      const byId = new Map(state.skills.map((skill) => [skill.id, skill]));
      last = { text, pulse, library: { ...state, byId, revision: (last.library?.revision ?? 0) + 1 } };
    }
    publish({ library: last.library });
  } catch (error) {
    publish({ library: last.library, error: isDisconnection(error) ? null : error });
  }
  return last.library;
}

// <ConnectionNotice /> reports these, and clears by itself.
const isDisconnection = (error) => ["away", "restarted"].includes(error.kind);

// Reads the state anew, and resolves to it. One reading waits for another, so that an old one never wins.
export function refresh({ onlyIfChanged = false } = {}) {
  latestReading = latestReading.then(() => read(onlyIfChanged));
  return latestReading;
}

async function follow(count) {
  if (!document.hidden) {
    const answer = await get("pulse").catch(() => null);
    if (answer && answer.pulse !== last.pulse) await refresh();
    else if (answer && count % PULSES_PER_READING === 0) await refresh({ onlyIfChanged: true });
  }
  setTimeout(follow, PULSE_MILLISECONDS, count + 1);
}

// For the page's frame alone.
export function useLibraryFeed() {
  const [feed, setFeed] = useState({ library: null });
  useEffect(() => {
    publish = setFeed;
    addEventListener("focus", () => refresh());
    refresh().then(() => setTimeout(follow, PULSE_MILLISECONDS, 1));
  }, []);
  return feed;
}

// Returns { data, error } for a GET request, and asks again at each revision. Meanwhile the last answer stays.
// With `kept`, Back finds that answer at once. With `once`, it is not asked again, as it may need the network.
// Without a path, nothing is asked.
export function useRead(path, query = {}, { kept = false, once = false } = {}) {
  const { revision } = useLibrary();
  const key = JSON.stringify([path, query]);
  const [answer, setAnswer] = useKept(kept && path, {});
  useEffect(() => {
    if (!path || (once && answer.key === key && answer.data)) return;
    let isWanted = true;
    get(path, query).then(
      (data) => isWanted && setAnswer({ key, data }),
      (error) => isWanted && setAnswer((old) => (old.key === key && old.data && isDisconnection(error) ? old : { key, error })),
    );
    return () => {
      isWanted = false;
    };
  }, [key, once || revision, setAnswer]);
  return answer.key === key ? answer : {};
}
