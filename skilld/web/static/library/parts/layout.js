// The small pieces that most views are laid out with.

import { Badge, Button, Notice } from "../../shared/controls.js";
import { html, useEffect, useId, useState } from "../../shared/preact.js";
import { ago, number } from "../wording.js";

export function useTitle(title) {
  useEffect(() => {
    document.title = `${title} · skilld`;
  }, [title]);
}

// A view's title, a sentence on what it is for, and its main buttons.
export function Heading({ title, about, children }) {
  useTitle(title);
  return html`<div class="heading">
    <div><h1 tabindex="-1">${title}</h1>${about && html`<p class="quiet">${about}</p>`}</div>
    ${children && html`<div class="row">${children}</div>`}
  </div>`;
}

export function Panel({ title, action, children }) {
  const id = useId();
  return html`<section class="card stack" aria-labelledby=${id}>
    <div class="row"><h2 id=${id}>${title}</h2>${action && html`<span class="push small-text">${action}</span>`}</div>
    ${children}
  </section>`;
}

// Shows the steps of a remedy as text, with each command as code.
export const Steps = ({ steps }) =>
  steps.map(({ text, command }) => (command ? html`${text}: <code>${command}</code> ` : `${text} `));

export const Loading = () => html`<p class="quiet loading" role="status">Loading…</p>`;

// Shows what `useRead` has returned: that it waits, its error, or what the child function makes of its data.
export function Answer({ of: { data, error }, children }) {
  if (error) return html`<${Notice} tone="bad">${error.message}<//>`;
  return data ? children(data) : html`<${Loading} />`;
}

// Returns the first items of a long list, and a button for more. It starts anew when `resetKey` changes.
export function useFirst(items, step, resetKey = "") {
  const [limit, setLimit] = useState({ resetKey, most: step });
  const most = limit.resetKey === resetKey ? limit.most : step;
  const more = items.length > most && html`<div class="more">
    <${Button} small onClick=${() => setLimit({ resetKey, most: most * 3 })}>Show more (${number(items.length - most)} left)<//>
  </div>`;
  return [items.slice(0, most), more];
}

// A <details> whose content is built only while it is open. Its child is a function.
export function Fold({ summary, open = false, children, ...rest }) {
  const [isOpen, setOpen] = useState(open);
  return html`<details open=${isOpen} onToggle=${(event) => setOpen(event.currentTarget.open)} ...${rest}>
    <summary>${summary}</summary>
    ${isOpen && children()}
  </details>`;
}

// `at` is a Unix time in seconds, or a date in ISO form.
export function Time({ at }) {
  const date = new Date(typeof at === "number" ? at * 1000 : at);
  return html`<time title=${date.toLocaleString()}>${ago(date)}</time>`;
}

// Explains the words on badges. `words` has a `tone` and a `meaning` for each.
export function Glossary({ words }) {
  return html`<details class="glossary">
    <summary>What the words mean</summary>
    <dl>
      ${Object.entries(words).map(([word, { tone, meaning, label = word }]) => html`
        <dt><${Badge} tone=${tone}>${label}<//></dt>
        <dd>${meaning}</dd>`)}
    </dl>
  </details>`;
}
