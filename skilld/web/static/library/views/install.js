// Lists what a source or the catalogs offer, and installs from there.

import { Button, Empty, Field } from "../../shared/controls.js";
import { html, useState } from "../../shared/preact.js";
import { useLibrary, useRead } from "../library.js";
import { Heading } from "../parts/layout.js";
import { Offers } from "../parts/offers.js";
import { go, useKept } from "../router.js";

// What was asked for stays out of the address, which the browser stores, as a source may hold a password.
function SearchForm({ name, query, button, error, ...field }) {
  const [typed, setTyped] = useState({});
  const text = typed.query === query ? typed.text : (query[name] ?? "");
  function submit(event) {
    event.preventDefault();
    go("#catalogs", new Map([["asked", { [name]: text.trim() }]]));
  }
  return html`<form class="card one-field" onSubmit=${submit}>
    <${Field} value=${text} error=${name in query && error?.message} onInput=${(event) => setTyped({ query, text: event.target.value })} ...${field} />
    <${Button} type="submit" kind="primary">${button}<//>
  </form>`;
}

export function Install({ query: inAddress }) {
  const { catalogs } = useLibrary();
  const [asked] = useKept("asked");
  const query = inAddress.source || !asked ? inAddress : asked;
  const path = "source" in query ? "offers" : "words" in query && "search";
  const { data, error } = useRead(path, query, { kept: true, once: true });

  function content() {
    if (data) return html`<${Offers} ...${data} isRanked=${Boolean(query.words)} />`;
    if (path) return !error && html`<p class="quiet" role="status">Fetching…</p>`;
    return html`<${Empty} title="Name a source to see its skills">
      Try <code>anthropics/skills</code> on GitHub, or <code>bundled</code> for the skill that teaches an agent to use skilld.
      ${!catalogs.length && html` To search several sources at once, add <code>[[catalogs]]</code> to the config.`}
    <//>`;
  }

  return html`
    <${Heading} title="Install" about="You can read each skill, and see what it can do, before you install it." />
    <div class="side-by-side">
      <${SearchForm} name="source" query=${query} error=${error} label="Source" required placeholder="OWNER/REPO" button="List its skills"
        hint="A repository on GitHub, a git URL, a folder or an archive." />
      ${catalogs.length > 0 && html`<${SearchForm} name="words" query=${query} error=${error} label="Search the catalogs" type="search" button="Search"
        hint="In ${catalogs.join(", ")}." />`}
    </div>
    ${content()}`;
}
