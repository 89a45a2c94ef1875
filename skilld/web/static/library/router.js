// Reads and writes the address, which has the form #VIEW/ID?QUERY, as in #skill/~/team/review?tab=files.

import { useCallback, useLayoutEffect, useReducer, useState } from "../shared/preact.js";
import { clearToast } from "../shared/toast.js";

const MOST_MEMORIES = 30;
let onChange = () => {};

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function currentRoute() {
  const [, view, id = "", query] = location.hash.match(/^#?([^/?]*)(?:\/([^?]*))?\??(.*)$/);
  return { view, id: decoded(id), query: Object.fromEntries(new URLSearchParams(query)) };
}

export function addressOf(view, id = "", query = {}) {
  const path = id && `/${id.split("/").map(encodeURIComponent).join("/")}`;
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#${view}${path}${search && `?${search}`}`;
}

export const skillAddress = (id, query) => addressOf("skill", id, query);

// Each step of the browser's history has a memory, so that Back finds a view as it was left.
const memories = new Map(); // by the step's id; each is a Map, which also has the `address` and the `scroll`
let memory;

const placeOf = (address) => address.split("?")[0];

function enter(ifNew) {
  const step = history.state?.step ?? crypto.randomUUID();
  history.replaceState({ step }, "");
  memory?.set("scroll", scrollY);
  memory = (memories.get(step) ?? ifNew).set("address", location.hash);
  memories.delete(step); // so that it goes to the end
  memories.set(step, memory);
  if (memories.size > MOST_MEMORIES) memories.delete(memories.keys().next().value);
  onChange(memory.get("scroll"));
}

// Like useState, but the value outlasts the view, in this step's memory. Without a name, it does not.
export function useKept(name, initial) {
  const [own] = useState(() => new Map());
  const [, redraw] = useReducer((count) => count + 1, 0);
  const values = name ? memory : own;
  const read = () => values.get(name) ?? initial;
  const write = useCallback((value) => {
    values.set(name, typeof value === "function" ? value(read()) : value);
    redraw();
  }, [values, name]);
  return [read(), write];
}

// Goes to an address. Unlike a click on a link, it keeps the toast that says why.
export function go(address, kept = new Map()) {
  history.pushState(null, "", address);
  enter(kept);
}

const lastMemoryOf = (view) =>
  [...memories.values()].findLast((each) => placeOf(each.get("address")) === `#${view}`) ?? new Map([["address", `#${view}`]]);

// Goes to a view as it was last left.
export const goBackTo = (view) => go(lastMemoryOf(view).get("address"), new Map(lastMemoryOf(view)));

// Returns the properties of a link that does so.
export function linkBackTo(view) {
  function onClick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    clearToast();
    goBackTo(view);
  }
  return { href: lastMemoryOf(view).get("address"), onClick };
}

// Changes a part of the query, such as a filter, and adds no step to the browser's history.
export function setQuery(changes) {
  const { view, id, query } = currentRoute();
  history.replaceState(history.state, "", addressOf(view, id, { ...query, ...changes }));
  memory.set("address", location.hash);
  onChange();
}

// Returns the route, with the `scroll` at which its step was left, if it was.
export function useRoute() {
  const [route, setRoute] = useState(currentRoute);
  useLayoutEffect(() => {
    onChange = (scroll) => setRoute({ ...currentRoute(), scroll });
  }, []);
  return route;
}

history.scrollRestoration = "manual";
enter(new Map());
addEventListener("popstate", () => {
  clearToast();
  // A link that only changes the query, such as one that clears a filter, keeps what is selected.
  const kept = new Map(placeOf(location.hash) === placeOf(memory.get("address")) ? memory : []);
  kept.delete("scroll");
  enter(kept);
});
