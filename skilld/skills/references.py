"""Reads what a skill refers to outside its own folder: in links, in code spans and blocks, and in scripts.

`SkillTree.references` is the way in. A pass imports this for its types, so no pattern is compiled on import.
"""

import os
import re
from collections.abc import Container, Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from skilld.base.codec import Name
from skilld.skills import SKILL_FILE

_MOST_REFERENCES = 1000  # of one skill, as every pass looks where each leads
_SCRIPT_ENDINGS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".ps1")
# What a skill ships for its user's project, or for its own authors, speaks of other folders than its own.
_NOT_READ = (
    r"(?i)(^|/)(assets|templates?|examples?|samples?|tests?|__tests__|evals?|fixtures)/"
    r"|(^|/)(readme|changelog|contributing|install|test_)[^/]*$|[._](test|spec)\.\w+$|template[^/]*\.md$"
)
_COMMAND_LANGUAGES = ("", "sh", "bash", "zsh", "shell", "console", "powershell", "pwsh", "text", "!")
_FENCE = r"[ >]*(`{3,}|~{3,})(.*)"
_CODE_SPAN = r"`[^`]*`?"
_LINK = r"""\]\(\s{0,9}(?:<([^<>]{1,500})>|([^\s()<>]{1,500}))(?:\s{1,9}["'][^()]{0,300})?\)"""
_PATH_UP = r"(?<![\w.])(?:\.\./){1,20}[\w.@+-][\w.@+/-]{0,300}"
# What may stand before the slash of `/../x`, and mean the skill's folder or a script's own.
_SKILLS_FOLDER = r"(?i)(skill|base)[\w -]{0,20}[}>\"']{0,2}/$"
_SCRIPTS_FOLDER = r"(?i)(dirname\b.{0,40}|(script|here|self)\w{0,20}|[${]_?dir|\{0%/\*)[)}`\"']{0,4}/$"
_FIXED_PATH = (
    r"(?<![^\s`\"'(=@:|])((?:[\w.~${}/-]{0,200}/)?skills(?:/public|/user)?)/([\w-][\w.-]*)/([\w./-]+)"
)
_PARENTS_IN_PYTHON = r"""__file__\)(?:\.\w+\(\))?((?:\.parent\b)+|\.parents\[(\d)\])\s*/\s*["']"""
_RELATED = (
    r"see also|related|references|resources|further reading|next steps?\b|where to go|other skills|not to use"
    r"|相关|参见|另见|参考$"
)
_INSISTS = r"(?i:\b(must|first)\b)|REQUIRED|必"
_POINTING = r"(?i)\b(read|see|use|load|follow|refer|reference|consult|per|open|cat|with)\b|读|见"
_DEMAND = r"REQUIRED|PREREQUISITE"
_SKILL_NAME = r"(?:`|\b[a-z-]{1,40}:)([a-z][a-z0-9-]{2,63})(?![\w/-]|\.\w| [\w -]{1,60}`)"


class Weight(StrEnum):
    """How sure it is that a skill needs what it refers to. The surest comes first."""

    NEEDED = "needed"  # even if nothing is there
    POSSIBLE = "possible"  # only if something is there, as it may be an example, or a path in a project
    NAMED = "named"  # it demands a skill by its name, if there is one of that name
    RELATED = "related"  # it is a skill that is only further reading


class Reference(NamedTuple):
    """One place outside a skill that the skill refers to."""

    path: Name  # from the skill's folder; it starts with `../`
    weight: Weight
    file: str
    line: int
    written: str
    assumes: str = ""  # the skills folder that it names, such as `.claude/skills`, if it is not relative

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def is_relative(self) -> bool:
        """Whether it is a path from the skill's folder, and so depends on where that lies."""
        return not self.assumes and self.weight is not Weight.NAMED

    @property
    def sibling(self) -> str:
        """The entry beside the skill into which it leads, or nothing if it leads further up."""
        name = self.path.removeprefix("../../skills/").removeprefix("../").partition("/")[0]
        return "" if name == ".." else name

    @property
    def rest(self) -> str:
        """Its path inside that sibling."""
        return self.path.removeprefix("../../skills/").removeprefix("../").partition("/")[2]

    def comes_too(self, skill: str, needed: str) -> str:
        return f"{skill} needs {needed} ({self.place}), so that comes too."

    def target(self, folder: str) -> str:
        """Return where it leads from a skill in this folder."""
        return os.path.normpath(f"{folder}/{self.path}")


def may_refer(name: str, is_executable: bool, skill_file: bytes) -> bool:
    """Tell whether a file of a skill is one that an agent reads or runs."""
    # A document beside the SKILL.md that this never names, such as SOURCES.md, is the author's own.
    if "/" not in name and name.endswith(".md"):
        return os.fsencode(name) in skill_file and not re.search(_NOT_READ, name)
    return (is_executable or name.endswith((".md", *_SCRIPT_ENDINGS))) and not re.search(_NOT_READ, name)


def may_have_references(name: str, data: bytes) -> bool:
    """Tell whether a file is worth searching. Most are not."""
    marks = (b"../", b"skills/", *((b"REQUI",) if name.endswith(".md") else (b'".."', b"'..'", b"__file__")))
    return any(mark in data for mark in marks)


def references_in(name: str, data: bytes, own: Container[str]) -> Iterator[Reference]:
    """Yield the references in one file. `own` are the entries of its skill."""
    if may_have_references(name, data) and b"\0" not in data:
        text = data.decode(errors="replace")
        for reference in (_in_markdown if name.endswith(".md") else _in_script)(name, text, own):
            # Far up, a path that is not surely meant only happens to lead to something, as to /etc/passwd.
            is_far = reference.weight is Weight.POSSIBLE and reference.path.startswith("../" * 4)
            if reference.path.startswith("../") and not (reference.path.endswith("..") or is_far):
                yield reference


def surest(references: Iterable[Reference]) -> tuple[Reference, ...]:
    """Return one reference for each path: the surest, and of those the first."""
    by_path: dict[tuple[str, str], Reference] = {}
    order = list(Weight)
    for each in sorted(references, key=lambda each: (order.index(each.weight), each.file != SKILL_FILE)):
        by_path.setdefault((each.path, each.assumes), each)
    return tuple(by_path.values())[:_MOST_REFERENCES]


def markdown_lines(text: str) -> Iterator[tuple[int, str, str | None]]:
    """Yield each line's number and text, and the language of its code block, or None outside one."""
    fence, language = "", None
    for number, line in enumerate(text.split("\n"), 1):
        mark = re.match(_FENCE, line) if "```" in line or "~~~" in line else None
        if mark and not fence and "`" not in mark[2]:
            fence, language = mark[1], mark[2].strip().partition(" ")[0].lower()
        elif mark and fence and mark[1].startswith(fence) and not mark[2].strip():
            fence, language = "", None
        else:
            yield number, line, language


def links_in(line: str) -> Iterator[tuple[str, str]]:
    """Yield each relative link in a line of prose, as it is written and as a path."""
    if "](" not in line:
        return
    from urllib.parse import unquote  # it is slow to import

    for match in re.finditer(_LINK, re.sub(_CODE_SPAN, "", line.replace("``", "`")) if "`" in line else line):
        written = match[1] or match[2]
        path = unquote(re.split("[#?]", written)[0])
        # Not a URL, an absolute path, a placeholder, or a bare word such as `url`.
        if re.search("[./]", path) and not re.search(r"^[A-Za-z][\w+.-]*:|^[/~]|[{}$*\[\0]|\.\.\.", path):
            yield written, path


def _in_markdown(name: str, text: str, own: Container[str]) -> Iterator[Reference]:
    headings: dict[int, str] = {}  # those that the line stands under, by their levels
    for number, line, language in markdown_lines(text):
        if line[:1] == "#" and language is None:
            level = len(line) - len(line.lstrip("#"))
            headings = {each: words for each, words in headings.items() if 1 < each < level}
            headings |= {level: line} if level > 1 else {}
        if ("../" not in line and "skills/" not in line and "REQUI" not in line) or line.startswith("<!--"):
            continue
        if language is not None and (language not in _COMMAND_LANGUAGES or line.lstrip().startswith("#")):
            continue
        is_related = None
        for each in _in_line(name, number, line, own, is_prose=language is None):
            if each.path.endswith(SKILL_FILE) or not os.path.splitext(each.path)[1]:
                is_related = (
                    _is_further_reading(line, headings.values()) if is_related is None else is_related
                )
                yield each._replace(weight=Weight.RELATED) if is_related else each
            else:
                yield each


def _is_further_reading(line: str, headings: Iterable[str]) -> bool:
    is_under = any(re.search(_RELATED, each.lower()) for each in headings)
    return bool(is_under or re.match(rf"[\W\d]*(?:{_RELATED})", line.lower())) and not re.search(
        _INSISTS, line
    )


def _in_line(name: str, number: int, line: str, own: Container[str], is_prose: bool) -> Iterator[Reference]:
    if "](" in line:
        for written, path in links_in(line) if is_prose else ():
            yield Reference(_from(os.path.dirname(name), path), Weight.NEEDED, name, number, written)
        # A link's text often repeats a part of its path.
        line = re.sub(r"\[[^\[\]]{0,300}\](\([^()]{0,500}\))", " " if is_prose else r"\1", line)
    is_pointing = ("../" in line or SKILL_FILE in line) and re.search(_POINTING, line) is not None
    for written, before in _paths_up(line):
        is_told = is_prose and (is_pointing or "/" in written.lstrip("./"))
        for path, weight in _meanings(name, written, before, own, is_told):
            yield Reference(path, weight, name, number, written)
    # A skill about skills names another's SKILL.md as an example.
    yield from (each for each in _fixed_paths(name, number, line) if is_pointing or each.rest != SKILL_FILE)
    if name == SKILL_FILE and re.search(_DEMAND, line) and "skill" in line.lower():
        for each in re.findall(_SKILL_NAME, line):
            yield Reference(f"../{each}/{SKILL_FILE}", Weight.NAMED, name, number, each)


def _meanings(
    name: str, written: str, before: str, own: Container[str], is_told: bool
) -> Iterator[tuple[str, Weight]]:
    """Yield where a path that is no link may lead. It is as often meant from the skill as from the file."""
    from_file, from_top = _from(os.path.dirname(name), written), _from("", written)
    if re.search(_SKILLS_FOLDER, before):
        yield from_top, Weight.NEEDED
    elif not before.endswith("/") and from_file not in own:
        for path in (from_file, from_top):
            is_document = is_told and name == SKILL_FILE and path.endswith(".md")
            is_sure = is_document or re.fullmatch(r"\.\./[^/]+/SKILL\.md", path)
            yield path, Weight.NEEDED if is_sure else Weight.POSSIBLE


def _in_script(name: str, text: str, own: Container[str]) -> Iterator[Reference]:
    folder = os.path.dirname(name)
    for number, line in enumerate(text.split("\n"), 1):
        if not (".." in line or "skills/" in line or "__file__" in line):
            continue
        if line.lstrip().startswith(("#", "//", "*", "/*")):
            continue
        yield from _fixed_paths(name, number, line)
        # A path that is built from its parts becomes one that is written out.
        line = re.sub(_PARENTS_IN_PYTHON, _as_steps_up, line)
        line = re.sub(r"""["'](?:, ?| / )["']""", "/", line)
        for written, before in _paths_up(line):
            from_top = re.search(_SKILLS_FOLDER, before) and not re.search(_SCRIPTS_FOLDER, before)
            is_loaded = re.search(r"^\s*(source|\.) |\b(from |import ?\(?|require\()[\"']$", before)
            if before.endswith("/") and not (from_top or re.search(_SCRIPTS_FOLDER, before)):
                continue
            path = _from("" if from_top else folder, written)
            if not os.path.splitext(path)[1] and "/" in path.lstrip("./"):
                path = os.path.dirname(path)  # an import may leave out the file's ending
            yield Reference(path, Weight.NEEDED if is_loaded else Weight.POSSIBLE, name, number, written)


def _as_steps_up(match: re.Match[str]) -> str:
    return '"' + "../" * (int(match[2]) if match[2] else match[1].count(".") - 1)


def _paths_up(line: str) -> Iterator[tuple[str, str]]:
    """Yield each path that starts with `../`, and the text before it. A placeholder ends a path."""
    for match in re.finditer(_PATH_UP, line) if "../" in line else ():
        path, before = match[0], line[max(0, match.start() - 100) : match.start()]
        if line[match.end() : match.end() + 1] in ("<", "{", "$", "*", "[") and not path.endswith(".md"):
            path = os.path.dirname(path)
        yield path.rstrip("."), re.sub(r"(?<![\w.])\./$", "", before)


def _fixed_paths(name: str, number: int, line: str) -> Iterator[Reference]:
    """Yield each path that leads to a skill by way of some skills folder."""
    for match in re.finditer(_FIXED_PATH, line) if "skills/" in line else ():
        folder = re.sub(r"^\$\{?HOME\}?/", "~/", match[1]).removeprefix("./")
        if not re.search(r"[${}]|\.\.|//|^[\w-]+\.", folder):  # a variable, a relative path or an address
            path = _from("..", f"{match[2]}/{match[3]}".rstrip("."))
            yield Reference(path, Weight.POSSIBLE, name, number, match[0].rstrip("."), folder)


def _from(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))
