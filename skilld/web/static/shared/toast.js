// One short message at the foot of the page. Render <Toast /> once, and call these from anywhere:
//
//   toast("Saved.");
//   toast("Set 12 skills.", { action: { text: "Undo", run: undo } });
//   toast(error.message, { tone: "bad" });
//   clearToast();
//
// A new message replaces the last. Good news goes by itself, and an error or a message with an action stays until it
// is closed or replaced, so call clearToast() when the user starts something new.

import { Button } from "./controls.js";
import { html, useLayoutEffect, useState } from "./preact.js";
import { words } from "./words.js";

const SHOWN_MILLISECONDS = 7000;
let show = () => {};
let fading;

export function clearToast() {
  clearTimeout(fading);
  show(null);
}

export function toast(text, { tone = "good", action = null } = {}) {
  clearTimeout(fading);
  show({ text, tone, action });
  if (tone === "good" && !action) fading = setTimeout(clearToast, SHOWN_MILLISECONDS);
}

export function Toast() {
  const [message, setMessage] = useState(null);
  useLayoutEffect(() => {
    show = setMessage;
  }, []);

  function runAction() {
    clearToast();
    message.action.run();
  }

  // The outer element is always there, because a screen reader only announces changes to a region that it knows.
  return html`<div id="toast" role="status">
    ${message && html`<div class="toast ${message.tone}">
      <p>${message.text}</p>
      ${message.action && html`<${Button} small onClick=${runAction}>${message.action.text}<//>`}
      <${Button} small kind="plain" aria-label=${words.close} onClick=${clearToast}>✕<//>
    </div>`}
  </div>`;
}
