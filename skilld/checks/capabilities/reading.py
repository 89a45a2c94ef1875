"""Reads the capabilities of a skill, and tells which ones a new version gains."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from skilld.base.files import read_file
from skilld.base.paths import within, within_any
from skilld.base.text import Mask, decode, wide_encoding
from skilld.checks.capabilities.credentials import find_credentials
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
from skilld.skills.tree import SPECIAL_FILE, digest_at, read_tree

_MOST_FINDINGS = 50_000  # in one file, with those that repeat
_KIND_ORDER = {kind: index for index, kind in enumerate(Kind)}


class FolderFiles(NamedTuple):
    files: SkillFiles
    # The relative paths of what may not be opened, and of each symlink to a folder outside the skill.
    unreadable: list[str]


def list_files(top: str) -> FolderFiles:
    """List the files of the skill in this folder. A symlink to a file counts as that file."""
    files: dict[str, SkillFile] = {}
    folder_links: dict[str, str] = {}
    top = os.path.realpath(top)
    try:
        tree = read_tree(top).scanned()
    except OSError:
        return FolderFiles({}, ["."])
    unreadable = [name for name, cause in tree.not_kept.items() if cause != SPECIAL_FILE]
    for name in (*tree.files, *(name for name in tree.left_out if os.path.basename(name) != ".git")):
        path = tree.path(name)
        if os.path.isdir(path) and not os.path.islink(path):
            digest = partial(digest_at, path)
            files[name] = SkillFile(False, read=bytes, digest=digest, is_package_folder=True)
        elif os.path.isdir(path) and within(real := os.path.realpath(path), top):
            folder_links[name] = os.path.relpath(real, os.path.dirname(path))
        elif os.path.isfile(path) and os.access(path, os.R_OK):
            files[name] = file_at(path)
        elif os.path.isfile(path) or os.path.isdir(path):
            unreadable.append(name)
    return FolderFiles(with_links(files, folder_links), sorted(unreadable))


def files_in(top: str) -> SkillFiles:
    """Return the files of the skill in this folder that can be read."""
    return list_files(top).files


def file_at(path: str) -> SkillFile:
    return SkillFile(
        is_executable=bool(os.stat(path).st_mode & 0o111),
        read=partial(read_file, path, MOST_BYTES + 1),
        digest=partial(_digest, path),
        is_link=os.path.islink(path),
    )


def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def with_links(files: SkillFiles, link_texts: Mapping[str, str]) -> SkillFiles:
    """Return the files, each also under the names that symlinks within the skill give it.

    A file's name can decide what an agent does with it, as for `SKILL.md` or `hooks/hooks.json`.
    """
    result = dict(files)
    for link, text in link_texts.items():
        destination = os.path.normpath(os.path.join(os.path.dirname(link), text))
        for name, file in files.items():
            if destination == ".":
                result[f"{link}/{name}"] = file._replace(is_link=True)
            elif name == destination or name.startswith(f"{destination}/"):
                result[link + name.removeprefix(destination)] = file._replace(is_link=True)
    return result


_SOURCE_ENDINGS = (
    *(".sh", ".bash", ".zsh", ".fish", ".command", ".ps1", ".psm1", ".bat", ".cmd", ".vbs", ".applescript"),
    *(".py", ".ipynb", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".rb", ".pl", ".php", ".lua", ".r"),
    *(".jsx", ".tsx", ".go", ".rs", ".swift", ".java", ".kt", ".kts", ".c", ".cpp", ".cs", ".awk", ".mk"),
)
_COMPILED_ENDINGS = (".exe", ".dll", ".jar", ".class", ".pyc", ".pyz", ".whl", ".scpt")
# These name the commands that a build tool or a package manager runs.
_RECIPE_NAMES = ("makefile", "justfile", "dockerfile", "package.json")
# A script's first line, and then ELF, WebAssembly and two kinds of Mach-O.
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\0asm", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
# Files that have been on Windows or on a FAT disk are often all executable.
_TEXT_DOCUMENT_ENDINGS = (".md", ".txt", ".json", ".yaml", ".yml", ".toml", ".csv", ".xml", ".xsd", ".html")
_PROBE_BYTES = 8000  # as in git


def is_program(name: str, is_executable: bool, data: bytes) -> bool:
    """Tell whether a file is a program, by its name, its first bytes or its mode."""
    folded = os.path.basename(name).casefold()
    if folded.endswith((*_SOURCE_ENDINGS, *_COMPILED_ENDINGS)) or folded in _RECIPE_NAMES:
        return True
    if data.startswith(_PROGRAM_STARTS):
        return True
    return is_executable and not (folded.endswith(_TEXT_DOCUMENT_ENDINGS) or is_binary(name, data))


def may_hold_program(data: bytes) -> bool:
    """Tell whether the data is an archive that has a program, or that cannot be read whole."""
    from skilld.base.unpacking import Unpacking  # slow to import, and few skills have a binary file

    unpacking = Unpacking()
    entries = unpacking.entries(io.BytesIO(data))
    has_program = any(is_program(name, False, content.read(_PROBE_BYTES)) for name, content, _ in entries)
    return has_program or bool(unpacking.gaps)


def is_binary(name: str, data: bytes) -> bool:
    """Tell whether a file holds no text. One stray NUL does not hide a document or a script."""
    if name.casefold().endswith((*_SOURCE_ENDINGS, *_TEXT_DOCUMENT_ENDINGS)) or data.startswith(b"#!"):
        return False
    start = decode(data[:_PROBE_BYTES])
    # Nearly any two bytes are a character in UTF-16, so data that is taken for that has few faults.
    most_faults = len(start) / (100 if wide_encoding(data) else 10)
    # A PDF can begin with many lines of text.
    return "\0" in start or start.startswith("%PDF-") or start.count("\ufffd") > most_faults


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
