"""Says why Claude's upload may refuse a skill's zip file.

The rules come from Anthropic's documentation and validator, and from the refusals that users have reported.
"""

import os
import re
import zipfile
from collections.abc import Collection, Iterator

from skilld.agents.plugins import CLAUDE_MANIFEST
from skilld.agents.quirks import Trait
from skilld.base.text import some_of
from skilld.checks.discovery.traits import CAUSE_AND_REMEDY, examine
from skilld.checks.lint.rules import MOST_COMPATIBILITY
from skilld.skills import SKILL_FILE

_KEYS = ("name", "description", "license", "allowed-tools", "compatibility", "metadata")
_MOST_FILES = 200
_MOST_MEGABYTES = 30
_MOST_DEPTH = 10
# Some agent refuses these, and nothing says that the upload does. It reads frontmatter as strict YAML.
_HARMLESS_TRAITS = (
    Trait.HUGE_FILE,
    Trait.REPEATED_KEY,
    Trait.UNINDENTED_LINE,
    Trait.DROPPED_FIELDS,
    Trait.LIST_HINT,
)


def upload_faults(folder: str, files: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the cause and the remedy for each rule that an exported skill breaks."""
    examined = examine(folder)
    refused = (trait for trait in examined.traits if trait not in _HARMLESS_TRAITS)
    yield from filter(None, map(CAUSE_AND_REMEDY.get, refused))
    front = examined.front
    if reserved := re.search("claude|anthropic", front.text("name").lower()):
        yield f"its name has the reserved word {reserved[0]}", "Rename the skill."
    if tag := re.search(r"<[^<>]{1,40}>|[<>]", front.text("description")):
        yield f"its description has {tag[0]}", "Take the angle brackets out of the description."
    if keys := [key for key in front.fields if key not in _KEYS]:
        cause = f"its frontmatter has {some_of(keys)}, which the specification does not know"
        yield cause, "Move other keys below `metadata`, or remove them."
    if len(front.text("compatibility")) > MOST_COMPATIBILITY:
        yield (
            f"its `compatibility` is longer than {MOST_COMPATIBILITY} characters",
            "Shorten `compatibility`.",
        )
    yield from _faults_of_files(folder, sorted(files))


def _faults_of_files(folder: str, files: list[str]) -> Iterator[tuple[str, str]]:
    if len(files) > _MOST_FILES:
        yield f"it has {len(files):,} files, and {_MOST_FILES} are allowed", "Join or remove some files."
    if sum(os.path.getsize(f"{folder}/{file}") for file in files) >= _MOST_MEGABYTES * 10**6:
        yield f"it unpacks to {_MOST_MEGABYTES} MB or more", "Remove its largest files."
    files_by_fault = {
        (f"a second {SKILL_FILE}", f"Rename the inner {SKILL_FILE}."): [
            file for file in files if file.endswith(f"/{SKILL_FILE}")
        ],
        ("a plugin's manifest", "Remove the manifest, or upload a plugin."): [
            file for file in files if file == CLAUDE_MANIFEST
        ],
        ("a zip file inside, which an Office file is too", "Unpack or remove the inner zip."): [
            file for file in files if zipfile.is_zipfile(f"{folder}/{file}")
        ],
        # The zip's own top folder counts.
        (f"a path more than {_MOST_DEPTH} folders deep", "Use fewer folders."): [
            file for file in files if file.count("/") + 1 > _MOST_DEPTH
        ],
        ("a path with a special character", "Use only a to z, digits and ._- in names."): [
            file for file in files if re.search(r"[^\w./-]", file, re.ASCII)
        ],
    }
    for (fault, remedy), names in files_by_fault.items():
        if names:
            yield f"it has {fault} ({some_of(names)})", remedy
