"""Proposes to put one fetched skill in the managed root, and lists its files for the user to review."""

import os

from skilld.catalog import SKILL_FILE
from skilld.library.lockformat import Origin
from skilld.library.names import check_free, shadowing_lines
from skilld.library.proposal import LibraryContext, Proposal
from skilld.library.transaction import Step
from skilld.system import trees
from skilld.system.files import read_file
from skilld.text import command_line, plural

_MOST_LISTED = 30
_SCRIPT_ENDINGS = (
    ".sh",
    ".bash",
    ".zsh",
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".rb",
    ".pl",
    ".ps1",
    ".bat",
    ".cmd",
)


def propose_new_skill(
    context: LibraryContext, folder: str, name: str, draft: str, origin: Origin
) -> Proposal:
    """Return a part for `combine` that copies `draft` to this folder of the managed root."""
    lines = [f"Install {name} from {origin}:", *_file_lines(draft, context.verbose)]
    lines += shadowing_lines(context, name, folder)
    if context.survey.lost_called(folder):
        lines.append(
            f"  It was lost. To get it back with your edits instead:  {command_line('restore', name)}"
        )
    if os.path.exists(f"{draft}/.claude-plugin/plugin.json"):
        lines.append("  It is also a Claude plugin: Claude Code will start its hooks and MCP servers.")
    step = Step(context.in_managed(folder), expected=check_free(context, folder), new=draft)
    return Proposal(command="", steps=(step,), lines=tuple(lines), names=(name,))


def _file_lines(draft: str, verbose: bool) -> list[str]:
    """List the first files with their sizes, or with `verbose` all. Every script is always listed."""
    files = list(trees.entries(draft))
    scripts = {file for file, status in files if _is_script(draft, file, status)}
    lines = [f"  {plural(len(files), 'file')}, {plural(len(scripts), 'script')}"]
    left_out = 0
    for index, (file, status) in enumerate(files):
        if file in scripts:
            lines.append(f"  {status.st_size:>9,}  {file}  (script)")
        elif verbose or index < _MOST_LISTED:
            lines.append(f"  {status.st_size:>9,}  {file}")
        else:
            left_out += 1
    if left_out:
        lines.append(f"  ... and {left_out:,} more, which `skilld install -v` lists")
    return lines


def _is_script(top: str, name: str, status: os.stat_result) -> bool:
    path = f"{top}/{name}"
    if name == SKILL_FILE or os.path.islink(path):
        return False
    return bool(status.st_mode & 0o111) or name.endswith(_SCRIPT_ENDINGS) or read_file(path, 2) == b"#!"
