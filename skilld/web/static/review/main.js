// Starts the review page, or says why the audit cannot be read.

import { Notice } from "../shared/controls.js";
import { html, render } from "../shared/preact.js";

const holder = document.getElementById("page");
try {
  const { Page } = await import("./page.js"); // importing it fetches the audit
  render(html`<${Page} />`, holder);
} catch (error) {
  render(html`<main class="page stack"><h1>skilld</h1><${Notice} tone="bad">${error.message}<//></main>`, holder);
}
