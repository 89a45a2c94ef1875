"""Proposes to put one fetched skill in the managed root, and lists its files and what it can do."""

import os

from skilld.capabilities import Kind
from skilld.capabilities.files import files_in
from skilld.capabilities.reading import capabilities_of
from skilld.capabilities.wording import capability_lines
from skilld.catalog import SKILL_FILE
from skilld.catalog.lockformat import LockEntry
from skilld.catalog.tree import read_tree
from skilld.library.drafts import screened
from skilld.library.names import check_free
from skilld.library.operation import LibraryContext, Operation
from skilld.library.sources.fetcher import FetchedSkill
from skilld.library.sources.offers import identify
from skilld.library.steps import Step
from skilld.requests import Restore, exactly
from skilld.text import MinorLine, plural, some_of

_MOST_NAMED = 4


def propose_new_skill(
    context: LibraryContext, folder: str, skill: FetchedSkill, entry: LockEntry
) -> Operation:
    """Return a part for `combine` that copies the skill to this folder of the managed root."""
    name, _ = identify(skill.folder, folder)
    step = Step(
        context.in_destination(folder),
        expected=check_free(context, folder, name),
        new=skill.folder,
        provenance=skill.provenance,
        is_sorted_out=True,
    )
    capabilities = capabilities_of(files_in(skill.folder), context.mask)
    scripts = {each.path for each in capabilities if each.kind is Kind.SCRIPT}
    others = [each for each in capabilities if each.kind is not Kind.SCRIPT]
    lines = [
        f"Install {name} from {skill.origin}:",
        *capability_lines([each for each in others if each.grave], context.verbose),
        *_file_lines(skill.folder, scripts, context.verbose),
        *capability_lines([each for each in others if not each.grave], context.verbose),
    ]
    lines += (f"  {sentence}" for sentence in skill.lacks)
    if context.survey.lost_called(folder):
        lines.append(f"  It was lost. To get it back with your edits instead:  {Restore(exactly(name))}")
    if os.path.exists(f"{skill.folder}/.claude-plugin/plugin.json"):
        lines.append("  It is also a Claude plugin: Claude Code will start its hooks and MCP servers.")
    part = Operation(
        command="",
        steps=(step,),
        lines=tuple(lines),
        names=(name,),
        locked=((folder, entry),),
        bases=(skill.folder,),
        gains=tuple((name, each) for each in capabilities),
    )
    return screened(context, part)


def _file_lines(draft: str, script_paths: set[str], verbose: bool) -> list[str]:
    """List every script with its size, and then a few of the other files, or with `verbose` all."""
    sizes = {file: status.st_size for file, status in read_tree(draft).hashed().files.items()}
    scripts = [file for file in sizes if file in script_paths]
    package_folders = sorted(path for path in script_paths if os.path.isdir(f"{draft}/{path}"))
    others = sorted(sizes.keys() - {*scripts, SKILL_FILE}, key=lambda file: (file.count("/"), file))
    lines = [f"  {plural(len(sizes), 'file')}, {plural(len(scripts), 'script')}"]
    lines += (MinorLine(f"  {sizes[file]:>9,}  {file}  (script)") for file in scripts)
    lines += (f"  {folder}/ holds packages, which were not read  (script)" for folder in package_folders)
    some_others = some_of([SKILL_FILE, *others], _MOST_NAMED) + (
        "" if len(others) < _MOST_NAMED else " (see -v)"
    )
    if verbose:
        lines += (MinorLine(f"  {sizes[file]:>9,}  {file}") for file in (SKILL_FILE, *others))
    elif scripts:
        lines.append(f"  The others: {some_others}")
    else:
        lines[0] += f": {some_others}"
    return lines
