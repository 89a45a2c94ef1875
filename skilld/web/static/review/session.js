// The audit, the decisions so far, and the wording. Saves go out one after another, in the order made.

import { get, post } from "../api.js";
import { byId } from "../dom.js";

export const { lang, words, inventory, receipt, review: first } = await get("audit");
export const DECISIONS = ["undecided", "global", "project", "trigger"];
export const state = new EventTarget();
export const say = (key, values = {}) => words[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
export const tell = (textContent, className = "") => Object.assign(byId("message"), { textContent, className });

function take(review) {
  state.review = review;
  state.decisions = new Map(review.decisions.map((row) => [row.skillId, row]));
  state.dispatchEvent(new Event("change"));
}
take(first);

let queue = Promise.resolve();

// Resolves to how many skills it set, or to null if it was refused.
export function save(change) {
  tell("");
  queue = queue.then(async () => {
    try {
      const { review, count } = await post("save", { ...change, audit: inventory.auditId });
      take(review);
      tell(say("page.saved"));
      return count;
    } catch (refusal) {
      tell(refusal.message, "bad");
      return null;
    }
  });
  return queue;
}
