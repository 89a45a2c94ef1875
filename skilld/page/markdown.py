"""Turns a skill's Markdown into a tree of elements, from which the page builds it without parsing any markup.

Raw HTML stays text, an image becomes its description, and a link leads only to the web or into the skill.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from skilld.base.text import MinorLine, printable

Node = str | dict[str, Any]  # text, or an element with its `tag`, its `children` and any attributes

_MOST_CHARACTERS = 200_000  # a longer text is not parsed
_MOST_DEPTH = 40
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_WEB_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)


def visible_diff(diff: Iterable[str]) -> list[str]:
    return [visible(line) for line in diff if not isinstance(line, MinorLine)]


def visible(text: str) -> str:
    """Spell out the characters that would hide or reorder text, and keep the line ends and tabs."""
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in text.split("\n"))


def document(text: str, name: str, files: Collection[str]) -> dict[str, object]:
    """Return the frontmatter and the body of the file `name`, which may link to the skill's other `files`."""
    front = _FRONTMATTER.match(text)
    body = text[front.end() :] if front else text
    if len(body) > _MOST_CHARACTERS:
        nodes: list[Node] = [_element("pre", visible(body))]
    else:
        nodes = _TreeBuilder(posixpath.dirname(name), files).build(MarkdownIt("js-default").parse(body))
    return {"frontmatter": visible(front[1].rstrip()) if front else None, "body": nodes}


def _element(tag: str, *children: Node, **attributes: object) -> dict[str, Any]:
    return {"tag": tag, "children": list(children), **attributes}


def _flattened(tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield the tokens in order. A hidden one is the paragraph in an item of a tight list."""
    for token in tokens:
        if token.type == "inline":
            yield from token.children or ()
        elif not token.hidden:
            yield token


class _TreeBuilder:
    def __init__(self, folder: str, files: Collection[str]) -> None:
        self._folder = folder
        self._files = files
        self._heading_levels: list[int] = []  # of the headings that the present text is under

    def build(self, tokens: Sequence[Token]) -> list[Node]:
        top = _element("div")
        open_elements = [top]
        for token in _flattened(tokens):
            if token.nesting < 0:
                open_elements.pop()
            elif token.nesting == 0:
                open_elements[-1]["children"].append(_leaf(token))
            elif len(open_elements) > _MOST_DEPTH:
                open_elements.append(open_elements[-1])
            else:
                open_elements[-1]["children"].append(element := self._opened(token))
                open_elements.append(element)
        return list(top["children"])

    def _opened(self, token: Token) -> dict[str, Any]:
        if token.type == "heading_open":
            return self._heading(int(token.tag[1]))
        if token.type == "link_open":
            return self._link(str(token.attrs["href"]))
        if token.type == "ordered_list_open":
            return _element("ol", start=token.attrs.get("start", 1))
        return _element(token.tag)

    def _heading(self, level: int) -> dict[str, Any]:
        """Return a heading below the page's own title, with no level left out on the way."""
        self._heading_levels = [*(each for each in self._heading_levels if each < level), level]
        return _element(f"h{min(len(self._heading_levels) + 1, 6)}")

    def _link(self, address: str) -> dict[str, Any]:
        if _WEB_ADDRESS.match(address):
            return _element("a", href=address)
        file = posixpath.normpath(posixpath.join(self._folder, unquote(address.partition("#")[0])))
        return _element("a", file=printable(file)) if file in self._files else _element("span")


def _leaf(token: Token) -> Node:
    match token.type:
        case "code_inline":
            return _element("code", visible(token.content))
        case "fence" | "code_block":
            return _element("pre", visible(token.content.removesuffix("\n")))
        case "image":
            return _element("i", visible(f"[Image, not loaded: {token.content or token.attrs['src']}]"))
        case "softbreak":
            return "\n"
        case "hardbreak" | "hr":
            return _element(token.tag)
    return visible(token.content)
