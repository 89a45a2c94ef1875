"""Reads the capabilities of a skill, and tells which ones a new version gains."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from skilld.capabilities import MOST_BYTES, QUOTABLE_KINDS, Capability, Finding, Kind, SkillFile, SkillFiles
from skilld.capabilities.credentials import find_credentials
from skilld.capabilities.downloads import find_download_runs
from skilld.capabilities.files import files_in
from skilld.capabilities.hidden_text import find_hidden_text
from skilld.capabilities.hooks import PLUGIN_MANIFESTS, find_file_hooks, find_frontmatter_hooks
from skilld.capabilities.hosts import find_hosts
from skilld.capabilities.load_commands import find_load_commands
from skilld.capabilities.programs import is_binary, is_program
from skilld.capabilities.prompts import read_prompt
from skilld.capabilities.quoting import mark_quoted
from skilld.capabilities.searching import Text
from skilld.capabilities.tools import find_tools, wider_grants
from skilld.catalog import SKILL_FILE
from skilld.text import decode

_MOST_FINDINGS = 50_000  # in one file, with those that repeat
_KIND_ORDER = {kind: index for index, kind in enumerate(Kind)}


def capabilities_of(files: SkillFiles) -> list[Capability]:
    """Return all that a skill can do, with the grave first. Each capability is listed once."""
    return _read(files, files)


def gains(old: SkillFiles, new: SkillFiles) -> list[Capability]:
    """Return what the new version of a skill can do and the old one could not, with the grave first.

    A command that only seems quoted is grave here. New ones are rare, so a person can read each.
    """
    candidates = _read(new, [name for name, file in new.items() if _has_changed(old.get(name), file)])
    if not any(each.identity for each in candidates):
        return candidates
    known = {each.identity for each in capabilities_of(old) if each.identity}
    gained = (each for each in candidates if known.isdisjoint((each.identity, *wider_grants(each))))
    return _in_order(each._replace(grave=each.grave or each.kind in QUOTABLE_KINDS) for each in gained)


def gains_between(old_folder: str, new_folder: str) -> list[Capability]:
    return gains(files_in(old_folder), files_in(new_folder))


def _has_changed(old: SkillFile | None, new: SkillFile) -> bool:
    return old is None or (new.is_executable and not old.is_executable) or old.digest() != new.digest()


def _read(files: SkillFiles, names: Iterable[str]) -> list[Capability]:
    """Return the capabilities in the files with these names."""
    is_plugin = any(name.casefold() in PLUGIN_MANIFESTS for name in files)
    first: dict[object, Capability] = {}
    for name in sorted(names, key=lambda name: (name != SKILL_FILE, files[name].is_link, name)):
        for capability in _read_file(name, files[name], is_plugin):
            first.setdefault(capability.identity or (capability.kind, name), capability)
    return _in_order(first.values())


def _in_order(capabilities: Iterable[Capability]) -> list[Capability]:
    return sorted(capabilities, key=lambda each: (not each.grave, _KIND_ORDER[each.kind]))


def _read_file(name: str, file: SkillFile, is_plugin: bool) -> Iterator[Capability]:
    data = file.read()
    runs = file.is_package_folder or is_program(name, file.is_executable, data)
    if runs:
        yield Capability(Kind.SCRIPT, detail=name, path=name, line=1, grave=False, identity="")
    if is_binary(name, data):
        return
    text = Text(decode(data))
    findings = list(islice(_find_in_text(name, text, runs, is_plugin), _MOST_FINDINGS))
    yield from (finding.in_file(name) for finding in findings)
    # Otherwise padding would be a way to hide anything.
    if len(data) > MOST_BYTES or text.is_cut_short or len(findings) == _MOST_FINDINGS:
        detail = "so much text that only the start was read"
        yield Capability(Kind.HIDDEN_TEXT, detail=detail, path=name, line=1, grave=True, identity="")


def _find_in_text(name: str, text: Text, runs: bool, is_plugin: bool) -> Iterator[Finding]:
    if _is_prompt(name, is_plugin):
        prompt = read_prompt(text.whole)
        yield from find_tools(prompt)
        yield from find_frontmatter_hooks(prompt)
        yield from find_load_commands(prompt)
    yield from find_file_hooks(name, text.whole)
    commands = chain(find_download_runs(text), find_credentials(text, runs))
    yield from commands if runs else mark_quoted(commands, text)
    yield from find_hidden_text(text)
    yield from find_hosts(text)


def _is_prompt(name: str, is_plugin: bool) -> bool:
    """Tell whether an agent loads this file by itself, and acts on its frontmatter."""
    folded = name.casefold()
    is_of_plugin = is_plugin and folded.startswith(("commands/", "agents/")) and folded.endswith(".md")
    return is_of_plugin or os.path.basename(folded) == SKILL_FILE.casefold()
