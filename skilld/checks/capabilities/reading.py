"""Reads the capabilities of a skill, and tells which ones a new version gains."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from skilld.base.paths import within_any
from skilld.base.text import Mask, decode
from skilld.checks.capabilities.credentials import find_credentials
from skilld.checks.capabilities.files import files_in, is_binary, is_program, may_hold_program
from skilld.checks.capabilities.hidden_text import find_hidden_text
from skilld.checks.capabilities.model import (
    MOST_BYTES,
    Capability,
    Kind,
    Mention,
    SkillFile,
    SkillFiles,
    found,
)
from skilld.checks.capabilities.network import find_download_runs, find_hosts
from skilld.checks.capabilities.prompts import (
    Plugin,
    find_file_hooks,
    find_frontmatter_hooks,
    find_load_commands,
    find_tools,
    read_plugin,
    read_prompt,
    wider_grants,
)
from skilld.checks.capabilities.searching import Text, mark_quoted
from skilld.skills import SKILL_FILE

_MOST_FINDINGS = 50_000  # in one file, with those that repeat
_KIND_ORDER = {kind: index for index, kind in enumerate(Kind)}


def _no_excerpt(_: str) -> str:
    return ""


def capabilities_of(files: SkillFiles, mask: Mask = _no_excerpt) -> list[Capability]:
    """Return all that a skill can do, with the grave first. Each capability is listed once.

    Only with a mask does it quote the skill.
    """
    return [each.quoted(mask) for each in _read(files, files)]


def gains(old: SkillFiles, new: SkillFiles, mask: Mask = _no_excerpt) -> list[Capability]:
    """Return what the new version of a skill can do and the old one could not, with the grave first.

    A script that has changed is a gain. A command that seems only quoted is grave here, as new ones are
    rare enough for a person to read each.
    """
    candidates = _read(new, [name for name, file in new.items() if _has_changed(old.get(name), file)])
    if all(each.kind is Kind.SCRIPT for each in candidates):
        return [each.quoted(mask) for each in candidates]
    known = {each.identity for each in _read(old, old) if each.kind is not Kind.SCRIPT}
    gained = (
        each.quoted(mask) for each in candidates if known.isdisjoint((each.identity, *wider_grants(each)))
    )
    return _in_order(
        each._replace(grave=True, mention=None) if each.mention is Mention.QUOTED else each for each in gained
    )


def gains_between(old_folder: str, new_folder: str, mask: Mask) -> list[Capability]:
    return gains(files_in(old_folder), files_in(new_folder), mask)


def _has_changed(old: SkillFile | None, new: SkillFile) -> bool:
    return old is None or (new.is_executable and not old.is_executable) or old.digest() != new.digest()


def _read(files: SkillFiles, names: Iterable[str]) -> list[Capability]:
    """Return the capabilities in the files with these names."""
    plugin = read_plugin(files)
    in_order = sorted(names, key=lambda name: (name != SKILL_FILE, files[name].is_link, name))
    listed = [each._replace(path=name) for name in in_order for each in _read_file(name, files[name], plugin)]
    first: dict[str, Capability] = {}
    for capability in _in_order(listed):
        first.setdefault(capability.identity, capability)
    return list(first.values())


def _in_order(capabilities: Iterable[Capability]) -> list[Capability]:
    return sorted(capabilities, key=lambda each: (not each.grave, _KIND_ORDER[each.kind]))


def _read_file(name: str, file: SkillFile, plugin: Plugin | None) -> Iterator[Capability]:
    data = file.read()
    is_script = file.is_package_folder or is_program(name, file.is_executable, data)
    binary = is_binary(name, data)
    if is_script or (binary and may_hold_program(data)):
        yield found(Kind.SCRIPT, line=1, detail=name, essence=ascii(name), grave=False)
    if binary:
        return
    text = Text(decode(data))
    findings = list(islice(_find_in_text(name, text, is_script, plugin), _MOST_FINDINGS))
    yield from findings
    # Otherwise padding would be a way to hide anything.
    if len(data) > MOST_BYTES or text.is_cut_short or len(findings) == _MOST_FINDINGS:
        detail = "so much text that only the start was read"
        yield found(Kind.HIDDEN_TEXT, line=1, detail=detail, essence=file.digest())


def _find_in_text(name: str, text: Text, is_script: bool, plugin: Plugin | None) -> Iterator[Capability]:
    if _is_prompt(name, plugin):
        prompt = read_prompt(text.whole)
        yield from find_tools(prompt)
        yield from find_frontmatter_hooks(prompt)
        yield from find_load_commands(prompt)
    yield from find_file_hooks(name, text.whole, plugin)
    commands = chain(find_download_runs(text), find_credentials(text, is_script))
    yield from commands if is_script else mark_quoted(commands, text)
    yield from find_hidden_text(text)
    yield from find_hosts(text)


def _is_prompt(name: str, plugin: Plugin | None) -> bool:
    """Tell whether an agent loads this file by itself, and acts on its frontmatter."""
    folded = name.casefold()
    if plugin and folded.endswith(".md") and within_any(f"/{folded}", plugin.prompt_paths):
        return True
    return os.path.basename(folded) == SKILL_FILE.casefold()
