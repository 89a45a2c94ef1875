"""Proposes to put one fetched skill in the managed root, and lists its files for the user to review."""

import os

from skilld.catalog import SKILL_FILE
from skilld.catalog.lockformat import LockEntry
from skilld.library.names import check_free, shadowing_lines
from skilld.library.proposal import LibraryContext, Proposal
from skilld.library.sources.fetcher import FetchedSkill
from skilld.library.sources.offers import identify
from skilld.library.transaction import Step
from skilld.system import trees
from skilld.system.files import read_file
from skilld.text import command_line, plural, some_of

_MOST_NAMED = 4
_SCRIPT_ENDINGS = (
    *(".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl"),
    *(".ps1", ".bat", ".cmd"),
)


def propose_new_skill(
    context: LibraryContext, folder: str, skill: FetchedSkill, entry: LockEntry
) -> Proposal:
    """Return a part for `combine` that copies the skill to this folder of the managed root."""
    name, _ = identify(skill.folder, folder)
    step = Step(context.in_managed(folder), expected=check_free(context, folder, name), new=skill.folder)
    lines = [f"Install {name} from {skill.origin}:", *_file_lines(skill.folder, context.verbose)]
    lines += (f"  {sentence}" for sentence in skill.lacks)
    lines += shadowing_lines(context, name, folder)
    if context.survey.lost_called(folder):
        lines.append(
            f"  It was lost. To get it back with your edits instead:  {command_line('restore', name)}"
        )
    if os.path.exists(f"{skill.folder}/.claude-plugin/plugin.json"):
        lines.append("  It is also a Claude plugin: Claude Code will start its hooks and MCP servers.")
    return Proposal(
        command="",
        steps=(step,),
        lines=tuple(lines),
        names=(name,),
        locked=((folder, entry),),
        bases=(skill.folder,),
    )


def _file_lines(draft: str, verbose: bool) -> list[str]:
    """List every script with its size, and then a few of the other files, or with `verbose` all."""
    sizes = {file: status.st_size for file, status in trees.entries(draft)}
    scripts = [file for file in sizes if is_script(draft, file)]
    others = sorted(sizes.keys() - {*scripts, SKILL_FILE}, key=lambda file: (file.count("/"), file))
    lines = [f"  {plural(len(sizes), 'file')}, {plural(len(scripts), 'script')}"]
    lines += (f"  {sizes[file]:>9,}  {file}  (script)" for file in scripts)
    some_others = some_of([SKILL_FILE, *others], _MOST_NAMED) + (
        "" if len(others) < _MOST_NAMED else " (see -v)"
    )
    if verbose:
        lines += (f"  {sizes[file]:>9,}  {file}" for file in (SKILL_FILE, *others))
    elif scripts:
        lines.append(f"  The others: {some_others}")
    else:
        lines[0] += f": {some_others}"
    return lines


def is_script(top: str, name: str) -> bool:
    """Tell whether a file of a skill is a program, by its mode, its ending or its first line."""
    path = f"{top}/{name}"
    if name == SKILL_FILE or os.path.islink(path):
        return False
    return (
        bool(os.stat(path).st_mode & 0o111) or name.endswith(_SCRIPT_ENDINGS) or read_file(path, 2) == b"#!"
    )
