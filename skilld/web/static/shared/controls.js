// Small components. Each passes the properties that it does not know on to its element.
//
//   <${Button} kind="primary" onClick=${save}>Save<//>            kind: primary, danger or plain; `small`; `busy`
//   <${Badge} tone="warn">found<//>                               tone: good, warn, bad, info, or none for grey
//   <${Field} label="Name" hint="…" error=${error} value=${name} onInput=${…} />     `as="textarea"` for long text
//   <${Select} label="Root" value=${root} options=${[["", "Any"], ["team", "team"]]} onChange=${setRoot} />
//   <${Checkbox} label="Critical" checked=${on} onChange=${setOn} />
//   <${Notice} tone="bad" title="Not saved">The reason.<//>
//   <${Empty} title="No skills yet">What to do about it.<//>
//   <${Table} label="Skills"><thead>…</thead><tbody>…</tbody><//>
//   <${ConnectionNotice} />                                       shows only while the server cannot be reached
//
// Select and Checkbox call `onChange` with the new value. With `hideLabel`, only a screen reader gets the label.

import { useConnection } from "./api.js";
import { html, useId } from "./preact.js";
import { words } from "./words.js";

export const classes = (...names) => names.filter(Boolean).join(" ");

// A busy button ignores clicks, but it is not disabled, because then it would lose the keyboard's focus.
export function Button({ kind, small, busy, onClick, children, ...rest }) {
  return html`<button
    type="button"
    class=${classes("button", kind, small && "small")}
    aria-disabled=${busy || undefined}
    onClick=${busy ? (event) => event.preventDefault() : onClick}
    ...${rest}
  >${children}</button>`;
}

export const Badge = ({ tone, children, ...rest }) => html`<span class=${classes("badge", tone)} ...${rest}>${children}</span>`;

export function Field({ label, hideLabel, hint, error, as: control = "input", ...rest }) {
  const id = useId();
  const described = classes(hint && `${id}-hint`, error && `${id}-error`) || undefined;
  return html`<div class="field">
    <label for=${id} class=${classes(hideLabel && "unseen")}>${label}</label>
    <${control} id=${id} aria-invalid=${error ? true : undefined} aria-describedby=${described} ...${rest} />
    ${hint && html`<p id="${id}-hint" class="hint">${hint}</p>`}
    ${error && html`<p id="${id}-error" class="hint bad" role="alert">${error}</p>`}
  </div>`;
}

export function Select({ options, onChange, ...rest }) {
  return html`<${Field} as="select" onChange=${(event) => onChange(event.target.value)} ...${rest}>
    ${options.map(([value, text]) => html`<option key=${value} value=${value}>${text}</option>`)}
  <//>`;
}

export function Checkbox({ label, hideLabel, onChange, ...rest }) {
  return html`<label class="choice">
    <input type="checkbox" onChange=${(event) => onChange(event.target.checked)} ...${rest} />
    <span class=${classes(hideLabel && "unseen")}>${label}</span>
  </label>`;
}

export function Notice({ tone = "info", title, children, ...rest }) {
  return html`<div class="notice ${tone}" role=${tone === "bad" ? "alert" : undefined} ...${rest}>
    ${title && html`<strong>${title}</strong>`}
    <div>${children}</div>
  </div>`;
}

export const Empty = ({ title, children }) => html`<div class="empty"><strong>${title}</strong><div>${children}</div></div>`;

// A table that is too wide scrolls by itself, also from the keyboard, and the page keeps its width.
export function Table({ label, children, ...rest }) {
  return html`<div class="table" role="region" aria-label=${label} tabindex="0"><table ...${rest}>${children}</table></div>`;
}

export function ConnectionNotice() {
  const connection = useConnection();
  return connection !== "connected" && html`<div class="connection" role="alert">${words[connection]}</div>`;
}
