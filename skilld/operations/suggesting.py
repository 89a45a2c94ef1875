"""Proposes to switch the agents' prompt hook on or off, for `suggest`, `undo` and `eject`."""

import json
import os
import re
import shutil
import stat
from collections.abc import Sequence

from skilld.agents import installed, on_path, registry, title
from skilld.agents.model import Addition
from skilld.base import diffs
from skilld.base.paths import real_path, tilde
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import SwitchSuggestions
from skilld.base.text import join_words
from skilld.journal.steps import Provenance, Step
from skilld.links.survey import Inputs
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    choice_changes,
    combine,
    failed_part,
    text_part,
)
from skilld.skills.tree import digest_at
from skilld.suggest.hooks import additions_by_file, edited, hook_of


def switch_suggestions(context: LibraryContext, request: SwitchSuggestions) -> Operation:
    """Propose the request. An agent whose settings cannot be changed is skipped."""
    inputs, is_on = context.library.inputs, request.state == "on"
    parts, done = [], []
    for agent in _agents(inputs, request):
        try:
            files = additions_by_file(inputs, agent)
            parts += [_settings_part(context, path, additions, is_on) for path, additions in files.items()]
            done.append(agent)
        except SkilldError as failure:
            parts.append(failed_part(title(agent), failure))
    before = inputs.machine.suggesting
    after = tuple(sorted({*before, *done} if is_on else set(before).difference(done)))
    operation = combine(f"suggest --{request.state}", parts)
    operation = operation._replace(changes=choice_changes(inputs, inputs.machine._replace(suggesting=after)))
    agents = join_words(map(title, done))
    if not operation.changes_something:
        return operation._replace(
            lines=() if operation.skipped else (f"Suggestions are {request.state} already.",)
        )
    if not is_on:
        return operation._replace(lines=(f"Take the prompt hook out of {agents}.",))
    lines = [f"Give {agents} a hook that suggests skills at each prompt. It stores no prompt."]
    if loaders := [title(agent) for agent in done if not hook_of(agent).reads]:
        lines.append(f"Let {join_words(loaders)} run `skilld load` unasked. It only prints skills.")
    off_path = "skilld is not on the PATH, so the model must read a skill's file, which an agent may refuse."
    warnings = (off_path,) if loaders and not shutil.which("skilld") else ()
    return operation._replace(lines=tuple(lines), warnings=warnings)


def _agents(inputs: Inputs, request: SwitchSuggestions) -> Sequence[str]:
    for agent in request.agents:
        hook_of(agent)  # it raises for an agent that has none
        if request.state == "on" and agent not in inputs.agents:
            message = f"skilld does not serve {title(agent)}."
            raise SkilldError("not-served", agent, message, "Add it to `agents` in the config.")
    if request.agents or request.state == "off":
        return list(dict.fromkeys(request.agents)) or inputs.machine.suggesting
    present = installed(inputs.environment._replace(on_path=on_path()))
    if agents := [name for name in inputs.agents if registry()[name].hook and name in present]:
        return agents
    remedy = Remedy("To set one up all the same", request._replace(agents=("claude",)))
    raise SkilldError("no-hook", "suggest", "No agent that has a prompt hook is installed.", remedy)


def _settings_part(
    context: LibraryContext, path: str, additions: Sequence[Addition], is_on: bool
) -> Operation:
    """Return the change to one file. One that is a symlink, as in dotfiles, stays one."""
    place = real_path(path)
    expected = digest_at(place) if os.path.isfile(place) else None  # first, to notice a change meanwhile
    old, new = edited(path, additions, is_on)
    if old == new:
        return text_part()
    mode = 0o600 if old is None else stat.S_IMODE(os.stat(path).st_mode)
    content = None if new is None else context.new_file(new, mode)
    diff = diffs.unified(old or b"", new or b"", tilde(path), tilde(path))
    if is_on and not context.verbose and (additions[0].keys or old is None):  # nothing is taken away
        diff = [f"+++ {tilde(path)}", *(f"+{line}" for each in additions for line in _added(path, each))]
    elif additions[0].keys:
        diff = [_without_values(line, json.dumps(additions)) for line in diff]
    steps = (Step(place, expected, content, provenance=Provenance.RETURNING),)
    return Operation(steps=steps, diff=tuple(map(context.mask, diff)))


def _added(path: str, addition: Addition) -> list[str]:
    """Return the lines of a new file, or one line for an item that these settings lack."""
    if not addition.keys:
        return str(addition.item).splitlines()
    old, new = edited(path, [addition], is_on=True)
    return [] if old == new else [f"{'.'.join(addition.keys)}: {json.dumps(addition.item)}"]


def _without_values(line: str, own: str) -> str:
    """Hide each text in a line of JSON but the keys and skilld's own, as no rule knows every secret."""
    return re.sub(
        r'"(?:[^"\\]|\\.)*"(\s*:)?', lambda text: text[0] if text[1] or text[0] in own else '"***"', line
    )


def hook_back(context: LibraryContext, place: str, in_trash: str | None) -> Operation | None:
    """Return the part that takes back only the hook, if this place is an agent's settings file."""
    for agent in (name for name, each in registry().items() if each.hook):
        for path, additions in additions_by_file(context.library.inputs, agent).items():
            if real_path(path) == place:
                was_on = in_trash is not None and len(set(edited(in_trash, additions, is_on=True))) == 1
                return _settings_part(context, path, additions, was_on)
    return None
