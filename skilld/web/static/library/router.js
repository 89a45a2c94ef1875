// Reads and writes the address, which has the form #VIEW/ID?QUERY, as in #skill/~/team/review?tab=files.

import { useLayoutEffect, useState } from "../shared/preact.js";
import { clearToast } from "../shared/toast.js";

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

// Goes to an address. Unlike a click on a link, it keeps the toast that says why.
export function go(address) {
  history.pushState(null, "", address);
  onChange();
}

// Changes a part of the query, such as a filter, and adds no step to the browser's history.
export function setQuery(changes) {
  const { view, id, query } = currentRoute();
  history.replaceState(null, "", addressOf(view, id, { ...query, ...changes }));
  onChange();
}

export function useRoute() {
  const [route, setRoute] = useState(currentRoute);
  useLayoutEffect(() => {
    onChange = () => setRoute(currentRoute());
    addEventListener("hashchange", () => {
      clearToast();
      onChange();
    });
  }, []);
  return route;
}
