// Turns numbers, times and lists into words.

export const number = (value) => value.toLocaleString("en");

export const plural = (count, noun, nouns = `${noun}s`) => `${number(count)} ${count === 1 ? noun : nouns}`;

const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const sentence = (text) => `${capitalised(text)}${/[.?]$/.test(text) ? "" : "."}`;

// As in "a, b, c and 9 more".
export function someOf(items, most = 3) {
  const shown = items.length > most + 1 ? [...items.slice(0, most), `${number(items.length - most)} more`] : items;
  return new Intl.ListFormat("en-GB").format(shown);
}

export function fileSize(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

export function ago(date) {
  const seconds = (Date.now() - date) / 1000;
  const [unit, length] = UNITS.find(([, each]) => seconds >= each) ?? [];
  return unit ? `${plural(Math.floor(seconds / length), unit)} ago` : "just now";
}
