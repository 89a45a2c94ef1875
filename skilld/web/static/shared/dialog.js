// Modal dialogs. The browser keeps the focus inside one, closes it on Escape, and then gives the focus back.
//
//   if (await confirm({ title: "Erase 12 decisions?", body: "You can undo it.", yes: "Erase", danger: true })) …
//
//   const name = await ask((close) => html`
//     <${Dialog} title="Name the set" onClose=${() => close(null)} onSubmit=${() => close(typed)}
//                buttons=${html`<${Button} type="submit" kind="primary">Save<//>`}>…<//>`);
//
// A <Dialog> is open for as long as it is rendered, and has a Cancel button before its `buttons`. `wide` makes room
// for a diff. `cancel` gives the Cancel button another text.

import { Button, classes } from "./controls.js";
import { html, render, useId, useLayoutEffect, useRef } from "./preact.js";
import { words } from "./words.js";

export function Dialog({ title, wide, buttons, cancel = words.cancel, onClose, onSubmit, children }) {
  const dialog = useRef();
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close();
  }, []);

  function submit(event) {
    event.preventDefault();
    onSubmit?.();
  }

  return html`<dialog ref=${dialog} class=${classes(wide && "wide")} aria-labelledby=${titleId} onClose=${onClose}>
    <form onSubmit=${submit}>
      <h2 id=${titleId}>${title}</h2>
      <div class="dialog-body stack" role="group" aria-labelledby=${titleId} tabindex="0">${children}</div>
      <div class="dialog-buttons row"><${Button} onClick=${onClose}>${cancel}<//>${buttons}</div>
    </form>
  </dialog>`;
}

// Shows what `view(close)` returns until `close(answer)` is called, and resolves to that answer.
export function ask(view) {
  const holder = document.body.appendChild(document.createElement("div"));
  return new Promise((resolve) => {
    function close(answer) {
      render(null, holder);
      holder.remove();
      resolve(answer);
    }
    render(view(close), holder);
  });
}

// Resolves to true after a yes, and to false otherwise. `body` is text or a template.
export function confirm({ title, body, yes, danger = false }) {
  const button = html`<${Button} type="submit" kind=${danger ? "danger" : "primary"}>${yes}<//>`;
  return ask(
    (close) => html`<${Dialog} title=${title} buttons=${button} onClose=${() => close(false)} onSubmit=${() => close(true)}>
      ${typeof body === "string" ? html`<p>${body}</p>` : body}
    <//>`,
  );
}
