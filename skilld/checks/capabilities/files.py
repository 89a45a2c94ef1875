"""Lists the files of a skill for reading its capabilities, and tells the programs among them."""

import hashlib
import io
import os
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from skilld.base.files import read_file
from skilld.base.paths import within
from skilld.base.text import decode, wide_encoding
from skilld.checks.capabilities.model import MOST_BYTES, SkillFile, SkillFiles
from skilld.skills.tree import SPECIAL_FILE, digest_at, read_tree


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
