// Edits a file of a skill, or writes a new SKILL.md. What is typed is a draft until it is saved or thrown away.

import { post } from "../../shared/api.js";
import { Button, Field, Notice } from "../../shared/controls.js";
import { html, useEffect, useState } from "../../shared/preact.js";
import { toast } from "../../shared/toast.js";
import { confirmDiscarding, useDraft } from "../drafts.js";
import { refresh, useLibrary, useRead } from "../library.js";
import { Diff } from "../parts/diff.js";
import { Heading, Loading, useFieldError } from "../parts/layout.js";
import { NAME_RULE } from "../parts/naming.js";
import { byPlace, perform } from "../perform.js";
import { go, skillAddress } from "../router.js";

const CONFLICT_MARKER = /^(<{7} mine|>{7} theirs)$/m;

// A draft has its `text`, and the `base` text and `digest` of the file that it began from. A new skill's has a `name`.
function untouched(file) {
  const text = file.text.replaceAll("\r\n", "\n");
  return { name: "", text, base: text, digest: file.digest ?? "" };
}

// Shows what has changed on disk since the draft began, and lets the user go on from there.
function ChangedOnDisk({ id, path, draft, file, onGoOn }) {
  const [diff, setDiff] = useState([]);
  const compare = () => post("merge-draft", { id, path, base: draft.base, text: draft.text });
  useEffect(() => {
    compare().then((answer) => setDiff(answer.diff), (error) => toast(error.message, { tone: "bad" }));
  }, [file.digest]);

  async function merge() {
    try {
      const answer = await compare();
      if (answer.merged === null) return toast("The two cannot be merged here. Merge by hand, and keep your text.", { tone: "bad" });
      onGoOn({ ...untouched(answer), text: answer.merged });
      if (answer.has_conflicts) toast("You both changed the same lines. They stand between <<<<<<< and >>>>>>> in your draft.", { tone: "warn" });
      else toast("Your draft now has the change from the disk too.");
    } catch (error) {
      toast(error.message, { tone: "bad" });
    }
  }

  return html`<${Notice} tone="warn" title="The file has changed on disk since you began" role="alert">
    <div class="stack">
      <p>Nothing is lost. Merge this change into your draft, or keep your text as it is, such as after merging by hand.</p>
      <${Diff} lines=${diff} />
      <div class="row">
        <${Button} kind="primary" onClick=${merge}>Merge it into my draft<//>
        <${Button} onClick=${() => onGoOn({ ...untouched(file), text: draft.text })}>Keep my text<//>
      </div>
    </div>
  <//>`;
}

// The address has the skill's id, and for another file than its SKILL.md then two slashes and that file's path.
export function Editor({ id: address }) {
  const [id, path = "SKILL.md"] = address.split("//");
  const skill = useLibrary().byId.get(id);
  const { data: file, error: readError } = useRead("text", id ? { id, path } : {});
  const [draft, setDraft] = useDraft(id ? `edit/${address}` : "add");
  const [errorAt, setError] = useFieldError(({ code }) => (!id && ["bad-name", "name-taken"].includes(code) ? "name" : "text"));
  const isSkillFile = path === "SKILL.md";
  const back = id ? skillAddress(id, isSkillFile ? {} : { tab: "files", file: path }) : "#skills";
  const shown = draft === undefined ? null : (draft ?? (file && untouched(file)));
  const hasChangedOnDisk = Boolean(id && draft && file) && draft.digest !== file.digest;

  function change(values) {
    const next = { ...shown, ...values };
    setError(null);
    setDraft(next.text === next.base && !next.name ? null : next);
  }

  const rename = (name) => change({ name, text: shown.text.replace(/^name:.*$/m, () => `name: ${name}`) });

  async function leave(address) {
    await setDraft(null);
    await refresh();
    go(address);
  }

  async function submit(event) {
    event.preventDefault();
    if (CONFLICT_MARKER.test(shown.text)) return setError({ message: "Your draft still has a conflict marker. Keep the lines that you want, and remove the markers." });
    const subject = id ? { action: "edit", names: byPlace(skill ?? { path: id }), path, digest: shown.digest } : { action: "add", name: shown.name.trim() };
    const onError = (failure) => setError(failure.problem?.code === "changed-meanwhile" ? { message: "Not saved. First see what has changed on disk, above." } : failure);
    const result = await perform({ ...subject, text: shown.text }, { onError });
    if (result) await leave(!id && result.skill ? skillAddress(result.skill) : back);
  }

  async function discard() {
    if (await confirmDiscarding()) await leave(back);
  }

  return html`
    <a class="back" href=${back}>${skill?.name ?? "All skills"}</a>
    <${Heading} title=${id ? `Edit ${skill?.name ?? id}` : "Add a skill"} about=${id ? `${id}/${path}` : "It goes into your library, and from there to every agent."} />
    ${readError && html`<${Notice} tone="bad">${readError.message}<//>`}
    ${hasChangedOnDisk && html`<${ChangedOnDisk} id=${id} path=${path} draft=${draft} file=${file} onGoOn=${change} />`}
    ${!shown && !readError && html`<${Loading} />`}
    ${shown && html`<form class="stack" onSubmit=${submit}>
      ${!id && html`<${Field} label="Name" required autocomplete="off" placeholder="code-review" hint=${NAME_RULE} error=${errorAt("name")}
        value=${shown.name} onInput=${(event) => rename(event.target.value)} />`}
      <${Field} as="textarea" class="editor" label=${path} spellcheck=${false} error=${errorAt("text")}
        hint=${isSkillFile && "An agent reads the description to decide when to use the skill, and the rest only then."}
        value=${shown.text} onInput=${(event) => change({ text: event.target.value })} />
      <div class="row">
        <${Button} type="submit" kind="primary">Review the change<//>
        ${draft && html`<${Button} onClick=${discard}>Throw away the draft<//><span class="quiet small-text">Your draft is kept if you leave. The overview lists it.</span>`}
      </div>
    </form>`}`;
}
