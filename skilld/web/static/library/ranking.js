// Narrows a list of skills to what is typed. The server ranks them, as it does for `skilld search`.

import { useEffect, useMemo, useState } from "../shared/preact.js";
import { useRead } from "./library.js";

const PAUSE_MILLISECONDS = 200; // in the typing, before the server is asked

const { compare } = new Intl.Collator("en", { numeric: true });
const hasAll = (words, texts) => words.every((word) => texts.some((text) => text?.toLowerCase().includes(word)));
const wordsOf = (typed) => typed.toLowerCase().split(/\s+/).filter(Boolean);

export const sortedByName = (skills) => skills.toSorted((one, other) => compare(one.name, other.name));

// Returns the skills that have every typed word, even as a part of one. Those with it in the name come first.
export function narrowed(skills, typed) {
  const words = wordsOf(typed);
  const named = skills.filter(({ name, folder }) => hasAll(words, [name, folder]));
  const others = skills.filter(({ name, description, place, origin }) => hasAll(words, [name, description, place, origin]));
  return [...new Set([...named, ...others])];
}

// Returns the library's skills that match, the best first, whether the server's ranking is still to come, and its error.
export function useRanked(skills, typed = "") {
  const text = typed.trim().toLowerCase();
  const [asked, setAsked] = useState(text);
  useEffect(() => {
    const timer = setTimeout(setAsked, PAUSE_MILLISECONDS, text);
    return () => clearTimeout(timer);
  }, [text]);
  const { data, error } = useRead("ranking", { text: asked }, { kept: true });
  const ids = asked === text ? data?.ids : null;
  const matching = useMemo(() => {
    const partly = narrowed(sortedByName(skills), text);
    const hasParts = new Set(partly);
    const byId = new Map(skills.map((skill) => [skill.id, skill]));
    const all = [...new Set([...(ids ?? []).flatMap((id) => byId.get(id) ?? []), ...partly])];
    // The ranking knows only whole words. It would take `pdf-fo` for any skill about a PDF.
    if (/^\S*[-/]\S*$/.test(text) && partly.length) return all.filter((skill) => hasParts.has(skill));
    return [...new Set([...all.filter(({ name }) => name.toLowerCase().startsWith(text)), ...all])];
  }, [skills, text, ids]);
  return [matching, Boolean(text) && !ids && !error, text && error];
}
