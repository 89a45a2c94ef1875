// Preact and htm, as the pages use them. A value in a template only ever becomes text, never markup.
//
//   import { html, render, useState } from "../shared/preact.js";
//   render(html`<p class="quiet">${skill.description}</p>`, document.getElementById("page"));
//
// htm drops white space that holds a line break, so write ${" "} where a line ends between text and a tag.
// The content security policy forbids the style attribute. Give `style` an object, which Preact sets by script.

import htm from "./vendor/htm.js";
import { useState } from "./vendor/preact-hooks.js";
import { h } from "./vendor/preact.js";

export { createContext, Fragment, h, render } from "./vendor/preact.js";
export * from "./vendor/preact-hooks.js";

export const html = htm.bind(h);

// Preact's own useId counts anew in each rendered tree, so the ids in a dialog would repeat those of the page.
let lastId = 0;
export const useId = () => useState(() => `id-${++lastId}`)[0];
