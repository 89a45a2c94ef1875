"""Reads and writes the list of skills in the XML that most agents use.

Some agents do not escape the descriptions, so an XML parser cannot read it.
"""

import html
import re

from skilld.agents.context.recipe import ListEntry, SkillList

_START = re.compile(r"<available_skills>\s*<skill>")
_END = "</available_skills>"
_ENTRY = re.compile(r"<skill>\s*(?:<id>[^<]*</id>\s*)?<name>([^<]*)</name>\s*(<description>)?")


def read_xml_list(text: str) -> SkillList | None:
    """Return the list in this text, or None if it has none."""
    start = _START.search(text)
    if start is None or _END not in text[start.end() :]:
        return None
    listed = text[start.start() : text.rindex(_END) + len(_END)]
    entries = []
    for entry in _ENTRY.finditer(listed):
        description = listed[entry.end() : listed.find("</description>", entry.end())] if entry[2] else ""
        entries.append(ListEntry(html.unescape(entry[1]).strip(), html.unescape(description).strip()))
    return SkillList(tuple(entries), listed)


def xml_entry(name: str, description: str, location: str) -> str:
    """Return one entry, with a line for each of its parts."""
    name, description, location = map(html.escape, (name, description, location))
    return (
        f"  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n"
        f"    <location>{location}</location>\n  </skill>\n"
    )
