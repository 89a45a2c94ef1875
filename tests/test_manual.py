"""The links between the pages of the manual, and the commands that the bundled skill teaches."""

import functools
import re

import pytest
from markdown_it import MarkdownIt

from skilld.cli.parser import parse
from tests.support.home import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").rglob("*.md")])


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


@functools.cache
def anchors(page):
    """As GitHub makes them from the headings."""
    parsed = tokens(page)
    headings = (parsed[index + 1].content for index, each in enumerate(parsed) if each.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def local_links(page):
    for token in (child for each in tokens(page) for child in each.children or ()):
        address = token.attrs.get("href") or token.attrs.get("src")
        if address and "://" not in address:
            path, _, anchor = address.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_every_link_leads_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in local_links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_readme_leads_to_every_page():
    readme = REPOSITORY / "README.md"
    assert set(PAGES) - {path for path, _ in local_links(readme)} == {readme}


def test_every_command_of_the_bundled_skill_is_understood():
    text = (REPOSITORY / "skilld/bundled/skilld/SKILL.md").read_text()
    commands = re.findall(r"`skilld ([^`]+)`", text)
    assert len(commands) > 30
    for command in commands:
        parse(command.split())  # which exits if a command or a flag is unknown
