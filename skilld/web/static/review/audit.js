// Fetches the audit, with where its skills are now, and the words of the page's language.

import { get } from "../shared/api.js";
import { words as sharedWords } from "../shared/words.js";

export const audit = await get("audit");
export const { inventory } = audit;
export const PLACES = ["global", "project", "trigger", "on-demand"];
export const DECISIONS = ["undecided", ...PLACES];

// Each skill of the inventory. `advice` is undefined for one that is read-only.
export const skills = inventory.skills.map((skill) => ({ ...skill, id: skill.skillId, path: audit.paths[skill.skillId] }));

// Takes a newer answer about the same audit, such as after an apply.
export function takeAudit(answer) {
  Object.assign(audit, answer);
  for (const skill of skills) {
    const pluginState = skill.scope === "plugin" && audit.pluginStates[skill.sourceLabel];
    const isPaid = pluginState ? pluginState === "on" : skill.hosts.length > 0 && skill.scope !== "project";
    skill.advice = audit.advice[skill.id];
    skill.tokens = skill.advice?.tokens ?? (isPaid ? skill.currentStartupTokens : 0); // in every conversation, now
  }
}
takeAudit(audit);

const numbers = new Intl.NumberFormat(audit.lang);
const dates = new Intl.DateTimeFormat(audit.lang, { dateStyle: "medium" });

export const formatNumber = (value) => numbers.format(value);
export const formatDate = (isoTime) => dates.format(new Date(isoTime));
export const formatList = (items) => items.join(say("page.separator"));
export const hasText = (key) => key in audit.words;

// Returns a text with its placeholders filled in. For a `count` of 1 it prefers the text KEY-one.
export function say(key, values = {}) {
  const text = (values.count === 1 && audit.words[`${key}-one`]) || audit.words[key];
  return text.replace(/\{(\w+)\}/g, (_, name) => (typeof values[name] === "number" ? formatNumber(values[name]) : values[name]));
}

document.documentElement.lang = audit.lang;
document.title = `${say("page.title")} · skilld`;
for (const key of Object.keys(sharedWords)) {
  if (hasText(`shared.${key}`)) sharedWords[key] = say(`shared.${key}`);
}
