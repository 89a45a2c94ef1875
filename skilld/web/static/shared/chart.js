// A chart of stacked bars that share one scale.
//
//   <${StackedBars}
//     label="Tokens in every conversation"
//     series=${[{ key: "kept", label: "Kept", colour: "green" }, { key: "saved", label: "Saved", colour: "grey" }]}
//     rows=${[{ label: "Now", values: { kept: 900 } }, { label: "After", values: { kept: 300, saved: 600 }, note: "300" }]}
//   />
//
// A colour is green, blue, amber, violet, red or grey. `note` stands after a bar, and is its total unless given.
// `format` turns a number into text. Each bar's numbers are also written under it, so colour is never the only sign.

import { html } from "./preact.js";

const withSeparators = (number) => number.toLocaleString(document.documentElement.lang || "en");

export function StackedBars({ label, series, rows, format = withSeparators }) {
  const totalOf = (row) => series.reduce((sum, { key }) => sum + (row.values[key] ?? 0), 0);
  const longest = Math.max(1, ...rows.map(totalOf));

  function bar(row) {
    const parts = series.map((each) => ({ ...each, value: row.values[each.key] ?? 0 })).filter(({ value }) => value > 0);
    return html`<li key=${row.label}>
      <span class="chart-label">${row.label}</span>
      <span class="chart-note">${row.note ?? format(totalOf(row))}</span>
      <span class="chart-bar" aria-hidden="true">
        ${parts.map(({ key, colour, value }) => html`<span key=${key} class="fill-${colour}" style=${{ width: `${(100 * value) / longest}%` }} />`)}
      </span>
      <span class="chart-parts">
        ${parts.map(({ key, colour, label: name, value }) => html`<span key=${key}><i class="fill-${colour}" />${name} <b>${format(value)}</b></span>`)}
      </span>
    </li>`;
  }

  return html`<ul class="chart" aria-label=${label}>${rows.map(bar)}</ul>`;
}
