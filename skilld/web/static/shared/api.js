// Calls the page's server.
//
//   const { skills } = await get("state");
//   await post("save", { id, text });
//
// A failure is an ApiError, whose message is ready to show. `useConnection()` says whether the last call reached the
// server, and <ConnectionNotice /> in controls.js shows that to the user.

import { useEffect, useState } from "./preact.js";
import { words } from "./words.js";

export class ApiError extends Error {
  // `kind` is "refused", "away", "restarted", "tooLarge" or "failed". A refusal has the server's `problem`.
  constructor(kind, problem = null) {
    super(problem ? `${problem.message} ${problem.remedy}`.trim() : words[kind]);
    this.kind = kind;
    this.problem = problem;
  }
}

let connection = "connected";
const listeners = new Set();

function setConnection(state) {
  if (state === connection) return;
  connection = state;
  for (const listener of listeners) listener(state);
}

// Returns "connected", "away" or "restarted", and renders the component again when that changes.
export function useConnection() {
  const [state, setState] = useState(connection);
  useEffect(() => {
    listeners.add(setState);
    setState(connection);
    return () => listeners.delete(setState);
  }, []);
  return state;
}

async function call(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  // The address holds a secret that is new at each start, so a restarted server refuses this page.
  const state = !response || (response.ok && !answer) ? "away" : response.status === 403 ? "restarted" : "connected";
  setConnection(state);
  if (state !== "connected") throw new ApiError(state);
  if (response.ok) return answer;
  throw answer?.problems ? new ApiError("refused", answer.problems[0]) : new ApiError("failed");
}

const MOST_BYTES = 8 << 20;

export const get = (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`);

// With `keepalive`, a small request is finished even if the page closes.
export async function post(path, values, { keepalive = false } = {}) {
  const body = new TextEncoder().encode(JSON.stringify(values));
  if (body.length > MOST_BYTES) throw new ApiError("tooLarge");
  return call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body, keepalive });
}
