"""Works out the operation of `install`, which fetches skills into the managed root."""

import os
from functools import partial

from skilld.base.problems import Remedy, SkilldError, attempt
from skilld.base.requests import Restore, Update, exactly
from skilld.base.text import MinorLine, plural, some_of
from skilld.checks.capabilities.files import files_in
from skilld.checks.capabilities.model import Kind, capability_lines
from skilld.checks.capabilities.reading import capabilities_of
from skilld.journal.steps import Step
from skilld.library.authoring import check_free
from skilld.library.fetching.choosing import Choice
from skilld.library.fetching.fetcher import FetchedSkill, Fetcher
from skilld.library.fetching.offers import identify
from skilld.operations.drafts import screened, with_lint_notes
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    combine,
    failed_part,
    journal_command,
    text_part,
)
from skilld.skills import SKILL_FILE
from skilld.skills.lock_file import LockFileEntry, Origin, is_modified
from skilld.skills.tree import read_tree

_MOST_NAMED = 4


def propose_new_skill(
    context: LibraryContext, folder: str, skill: FetchedSkill, entry: LockFileEntry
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
        f"Install {name} from {skill.entry.origin}:",
        *capability_lines([each for each in others if each.grave], context.verbose),
        *_file_lines(skill.folder, scripts, context.verbose),
        *capability_lines([each for each in others if not each.grave], context.verbose),
    ]
    lines += (f"  {sentence}" for sentence in skill.lacks)
    if context.library.lost_called(folder):
        lines.append(f"  It was lost. To get it back with your edits instead:  {Restore(exactly(name))}")
    if os.path.exists(f"{skill.folder}/.claude-plugin/plugin.json"):
        lines.append("  It is also a Claude plugin: Claude Code will start its hooks and MCP servers.")
    part = Operation(
        command="",
        steps=(step,),
        lines=tuple(lines),
        names=(name,),
        lock_file_entries=((folder, entry),),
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


def install(fetcher: Fetcher, choice: Choice) -> Operation:
    """Propose to install these skills. One that cannot be is skipped, or raises if it is the only one."""
    context, parts, failures = fetcher.context, [], list(choice.failures)
    folders: set[str] = set()
    fetched = fetcher.take_each([offer.origin for offer in choice.skills])
    for offer, skill in zip(choice.skills, fetched, strict=True):
        part = attempt(partial(_install_one, fetcher, offer.folder, skill, folders))
        if isinstance(part, SkilldError):
            failures.append((offer.name, part))
        else:
            parts.append(part)
    if len(failures) == 1 and not parts:
        raise failures[0][1]
    proposal = combine("", [*parts, text_part(*choice.remarks), *(failed_part(*each) for each in failures)])
    command = journal_command("install", [folder for folder, _ in proposal.lock_file_entries])
    proposal = with_lint_notes(context, proposal._replace(command=command), parts)
    # Only the author can shorten a skill, so that advice would just stand between the user and the question.
    notes = (note for note in proposal.notes if context.verbose or note.rule != "long-file")
    return proposal._replace(notes=tuple(notes))


def _install_one(
    fetcher: Fetcher, source_folder: str, skill: FetchedSkill | SkilldError, folders: set[str]
) -> Operation:
    """Return the part for one skill, and add its folder to `folders`, which the others have taken."""
    if isinstance(skill, SkilldError):
        raise skill
    context, entry, origins = fetcher.context, skill.entry, fetcher.context.library.origins
    name, folder = identify(skill.folder, source_folder)
    if folder.casefold() in folders:
        message = f"{entry.origin} has a name that another has too."
        raise SkilldError("name-taken", name, message, "Install one.")
    folders.add(folder.casefold())
    listed, present = origins.lock_file_entries.get(folder), context.library.managed_source(folder)
    if listed and listed.origin.query_id and _differ_in_query(listed.origin, entry.origin):
        if _is_same_address(fetcher, listed.origin, entry.origin):
            entry = entry._replace(origin=listed.origin)
        elif present and _digest_now(fetcher, listed.origin) in (None, entry.hash):
            # The old address no longer works, or gives the same. Otherwise this is another archive.
            line = f"{name} is installed already. From now on, update it from the address that you gave."
            entry = origins.installed.get(folder, listed)._replace(origin=entry.origin, pinned=listed.pinned)
            return recording(folder, entry, line)
    has_same_files = present and is_modified(present.real, entry) is False
    if present and listed and listed.origin._replace(commit=None) == entry.origin._replace(commit=None):
        if has_same_files or entry.hash == origins.installed.get(folder, listed).hash:
            return text_part(f"{name} is installed already.")
        message = f"{name} is installed already, in another version."
        raise SkilldError("name-taken", name, message, Remedy("Get this one", Update(exactly(name))))
    if has_same_files:
        line = f"{name} is installed already. Record that it comes from {entry.origin}."
        return recording(folder, entry, line)._replace(names=(name,), bases=(skill.folder,))
    return propose_new_skill(context, folder, skill, entry)


def recording(folder: str, entry: LockFileEntry, line: str) -> Operation:
    """Return a part that changes only a skill's entry in the lock file."""
    return Operation(command="", lines=(line,), names=(folder,), lock_file_entries=((folder, entry),))


def _differ_in_query(one: Origin, other: Origin) -> bool:
    return one != other and one._replace(query_id=other.query_id) == other


def _is_same_address(fetcher: Fetcher, listed: Origin, given: Origin) -> bool:
    """Tell whether the lock file's id stands for the given address.

    An id from another machine does from now on, if each skill that has it is just so at that address.
    """
    addresses, entries = fetcher.addresses, fetcher.context.library.origins.lock_file_entries
    if addresses.whole(listed) is None and all(
        _digest_now(fetcher, each.origin._replace(query_id=given.query_id)) == each.hash
        for each in entries.values()
        if each.origin.query_id == listed.query_id
    ):
        addresses.remember(listed.query_id, addresses.whole(given) or given.source)
    return addresses.whole(listed) == addresses.whole(given)


def _digest_now(fetcher: Fetcher, origin: Origin) -> str | None:
    """Return the hash of the skill as this origin has it, or None if it cannot be fetched."""
    skill = attempt(partial(fetcher.take, origin))
    return None if isinstance(skill, SkilldError) else skill.entry.hash
