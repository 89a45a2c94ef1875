// Asks for one name, and then carries out a request with it.

import { Button, Field } from "../../shared/controls.js";
import { ask, Dialog } from "../../shared/dialog.js";
import { html, useState } from "../../shared/preact.js";
import { perform } from "../perform.js";
import { useFieldError } from "./layout.js";

export const NAME_RULE = "Lower-case letters, digits and hyphens.";

function NameDialog({ title, yes = "Continue", label = "New name", hint = NAME_RULE, initial = "", known = [], request, close }) {
  const [name, setName] = useState(initial);
  const [errorAt, setError] = useFieldError();
  async function submit() {
    setError(null);
    const result = await perform(request(name.trim()), { onError: setError });
    if (result) close(result);
  }
  return html`<${Dialog} title=${title} buttons=${html`<${Button} type="submit" kind="primary">${yes}<//>`} onClose=${() => close(null)} onSubmit=${submit}>
    <${Field} label=${label} required autofocus autocomplete="off" list="known-names" hint=${hint} error=${errorAt()}
      value=${name} onInput=${(event) => setName(event.target.value)} />
    <datalist id="known-names">${known.map((each) => html`<option value=${each} />`)}</datalist>
  <//>`;
}

// `request` makes the request from the name. Resolves to its result, or to null.
export const askForName = (options) => ask((close) => html`<${NameDialog} ...${options} close=${close} />`);
