"""Puts the prompt hook into an agent's settings, takes it out, and tells whether it can run."""

import os
import shlex
from collections.abc import Collection, Iterator, Sequence

from skilld.agents import registry, title
from skilld.agents.model import Addition, PromptHook
from skilld.agents.settings import items, parse_json, read_settings, value_at
from skilld.base.files import read_file, read_if_there
from skilld.base.json_edits import with_item, without_item
from skilld.base.paths import is_file, tilde
from skilld.base.problems import Problem, Remedy, SkilldError, reason, warning
from skilld.base.requests import SwitchSuggestions, Sync
from skilld.base.text import decode, quote
from skilld.links.survey import Inputs, Survey

HOOK_STOPPED = "hook-stopped"
SUGGEST = "suggest"  # owns the problem of an index that cannot be written


def hook_command(script: str, agent: str) -> str:
    """Return what the agent runs. On a machine that has only the settings, it does nothing."""
    return f"sh {quote(script)} {agent} 2>/dev/null || true"


def hook_of(agent: str) -> PromptHook:
    if agent not in registry() or (hook := registry()[agent].hook) is None:
        able = ", ".join(name for name, each in registry().items() if each.hook)
        raise SkilldError(
            "no-hook", agent, f"skilld has no prompt hook for {agent}.", f"It has one for {able}."
        )
    return hook


def own_folder(inputs: Inputs, agent: str) -> str:
    return registry()[agent].folders(inputs.environment).home


def additions_by_file(inputs: Inputs, agent: str) -> dict[str, list[Addition]]:
    by_file: dict[str, list[Addition]] = {}
    for each in hook_of(agent).additions(hook_command(tilde(inputs.places.hook_script), agent)):
        by_file.setdefault(f"{own_folder(inputs, agent)}/{each.file}", []).append(each)
    return by_file


def edited(path: str, additions: Sequence[Addition], is_on: bool) -> tuple[bytes | None, bytes | None]:
    """Return a file's content as it is, and with or without these additions. None stands for no file."""
    try:
        old = read_if_there(path)
        if not additions[0].keys:
            return old, str(additions[0].item).encode() if is_on else None
        text = (old or b"").decode(errors="surrogateescape")
        before = after = text if text.strip("\ufeff \t\r\n") else "{}\n"
        for addition in additions:
            after = _edited(after, addition, is_on)
    except (OSError, ValueError, RecursionError) as failure:
        cause = reason(failure) if isinstance(failure, OSError) else failure
        message = f"{tilde(path)} cannot be changed: {cause}."
        raise SkilldError("settings-invalid", path, message, "Fix it, and run this again.") from failure
    if after == before:
        return old, old
    is_empty = not after.strip("{} \t\r\n") and not os.path.islink(path)
    return old, None if is_empty else after.encode(errors="surrogateescape")


def _edited(text: str, addition: Addition, is_on: bool) -> str:
    place = _place_of(addition, parse_json(text.lstrip("\ufeff")))
    if is_on:
        return text if place else with_item(text, addition.keys, addition.item)
    return without_item(text, place) if place else text


def _place_of(addition: Addition, settings: object) -> tuple[str | int, ...] | None:
    """Return the keys that lead to an addition. The user may have changed or regrouped a hook."""
    if not isinstance(settings, dict):
        raise ValueError("it does not hold a JSON object")
    commands = [value_at(hook, "command") for hook in items(addition.item, "hooks")]
    for position, item in enumerate(items(settings, ".".join(addition.keys))):
        if item == addition.item:
            return *addition.keys, position
        for inner, hook in enumerate(hooks := items(item, "hooks")):
            if value_at(hook, "command") in commands:
                return (
                    (*addition.keys, position, "hooks", inner)
                    if len(hooks) > 1
                    else (*addition.keys, position)
                )
    return None


def steps_left(inputs: Inputs) -> Iterator[str]:
    """Say what the user must still do, for each agent whose hook is on and not yet approved."""
    for agent in inputs.machine.suggesting:
        if (approval := hook_of(agent).approval) and awaits_approval(inputs, agent):
            yield f"One step is left. {approval.how}"


def awaits_approval(inputs: Inputs, agent: str) -> bool:
    """Tell whether the agent skips the hook that its settings have, until the user approves it."""
    approval, (path, [hook, *_]) = (
        hook_of(agent).approval,
        next(iter(additions_by_file(inputs, agent).items())),
    )
    if approval is None or (place := _place_of(hook, read_settings(path))) is None:
        return False
    positions = [key for key in place if isinstance(key, int)]
    return not approval.is_given(own_folder(inputs, agent), *positions)


def hook_problems(survey: Survey, agents: Collection[str]) -> Iterator[Problem]:
    """Yield a warning for each of these agents whose prompt hook is on, and cannot run."""
    for agent in (each for each in survey.inputs.machine.suggesting if each in agents):
        if obstacle := _obstacle(survey, agent):
            yield stopped(agent, *obstacle)


def stopped(agent: str, cause: str, remedy: Remedy) -> Problem:
    return warning(HOOK_STOPPED, agent, f"{title(agent)} gets no suggestions: {cause}.", remedy)


def _obstacle(survey: Survey, agent: str) -> tuple[str, Remedy] | None:
    inputs, hook = survey.inputs, hook_of(agent)
    for path, additions in additions_by_file(inputs, agent).items():
        try:
            old, new = edited(path, additions, is_on=True)
        except SkilldError:
            return f"{tilde(path)} is not valid", Remedy("Fix that file.")
        if old != new:
            on, off = (SwitchSuggestions(state, (agent,)) for state in ("on", "off"))
            return f"{tilde(path)} has lost skilld's part", Remedy("Put it back", on, "Or leave it off", off)
    if hook.is_switched_off(folder := own_folder(inputs, agent)):
        file, key, _ = hook.off_by
        return f"`{key}` in {tilde(folder)}/{file} switches its hooks off", Remedy("Remove that setting.")
    if hook.approval and awaits_approval(inputs, agent):
        return "you have not approved the hook", Remedy(hook.approval.how)
    if not is_file(script := inputs.places.hook_script) or not _starts_a_python(script):
        return f"{tilde(script)} is missing, or starts a skilld that is gone", Remedy("Write it anew", Sync())
    return None


def _starts_a_python(script: str) -> bool:
    lines = (
        shlex.split(line) for line in decode(read_file(script)).split("\n") if "skilld.index.hook" in line
    )
    return any(is_file(words[0]) and os.access(words[0], os.X_OK) for words in lines)
