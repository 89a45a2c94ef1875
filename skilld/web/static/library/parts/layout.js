// The small pieces that most views are laid out with.

import { Button, Notice } from "../../shared/controls.js";
import { html, useEffect, useId, useState } from "../../shared/preact.js";
import { useKept } from "../router.js";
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
// Back finds a list that has a `name` as long as it was.
export function useFirst(items, step, resetKey = "", name = "") {
  const [limit, setLimit] = useKept(name, { resetKey, most: step });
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

// Returns the message for a field, and a function that takes the error. The field is then brought into view.
// `fieldOf` names the field that a problem of the server's is about. A form with one field needs neither name.
export function useFieldError(fieldOf = () => {}) {
  const [error, setError] = useState(null);
  useEffect(() => {
    const field = error && (document.querySelector("dialog[open]") ?? document).querySelector("[aria-invalid=true]");
    field?.focus({ preventScroll: true });
    field?.parentElement.lastElementChild.scrollIntoView({ block: "nearest" });
  }, [error]);
  return [(field) => error && fieldOf(error.problem ?? {}) === field && error.message, setError];
}

// Says that a search has only the skills that hold the typed words.
export const RankingError = ({ error }) =>
  error && html`<${Notice} tone="warn" title="Only exact matches are shown" role="alert">${error.message}<//>`;
