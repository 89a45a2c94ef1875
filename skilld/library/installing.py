"""Works out the operation of `install`, which fetches skills into the managed root."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from skilld.agents import title
from skilld.base.paths import real_path, tilde
from skilld.base.problems import InputError, Remedy, SkilldError, attempt
from skilld.base.requests import Adopt, Move, Request, Restore, Update, exactly
from skilld.base.text import Batch, MinorLine, SkillLine, plural, some_of
from skilld.checks.capabilities.model import Capability, Kind, capability_lines
from skilld.checks.capabilities.reading import capabilities_of, files_in
from skilld.journal.steps import Step
from skilld.library.authoring import check_free, check_legal_name
from skilld.library.fetching.choosing import Choice
from skilld.library.fetching.fetcher import FetchedSkill, Fetcher
from skilld.library.fetching.offers import Offer, identify
from skilld.library.origins import OMITTED_FROM_ANY_COPY, find_base, looks_like_copy, unverified
from skilld.library.updating import NewVersion, bring_to
from skilld.operations.drafts import lint_notes, screened
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    batch,
    combine,
    failed_part,
    or_skipped,
    text_part,
)
from skilld.skills import SKILL_FILE, Found, Source
from skilld.skills.installers import record_of_gh
from skilld.skills.lock_file import LockFileEntry, Origin, is_modified
from skilld.skills.tree import read_tree

_MOST_NAMED = 4
_LICENCE = re.compile(r"(?i)(?:^|[/_-])(?:licen[cs]e|copying|notices?|ofl)(?:\.txt|\.md)?$")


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
    hosts = [each for each in others if each.kind is Kind.HOST]
    others = [each for each in others if each.kind is not Kind.HOST]
    if not context.verbose and any(_LICENCE.search(each.path) for each in hosts):
        # A host is listed only at its first place, and another file may have it too.
        rest = {path: file for path, file in files_in(skill.folder).items() if not _LICENCE.search(path)}
        hosts = [each for each in capabilities_of(rest, context.mask) if each.kind is Kind.HOST]
    file_lines = _file_lines(skill.folder, scripts, context.verbose)
    packages = sorted(path for path in scripts if os.path.isdir(f"{skill.folder}/{path}"))
    host_lines = capability_lines(hosts, context.verbose)
    first = SkillLine(f"Install {name} from {skill.entry.origin}:")
    lines = [
        first.as_row(_batch(context, skill), name, _remark(scripts, hosts), {*file_lines, *host_lines}),
        *capability_lines([each for each in others if each.grave], context.verbose),
        *file_lines,
        *(f"  {path}/ holds packages, which were not read  (script)" for path in packages),
        *capability_lines([each for each in others if not each.grave], context.verbose),
        *host_lines,
    ]
    lines += (f"  {sentence}" for sentence in skill.lacks)
    if context.library.lost_called(folder):
        lines.append(f"  It was lost. To get it back with your edits instead:  {Restore(exactly(name))}")
    if os.path.exists(f"{skill.folder}/.claude-plugin/plugin.json"):
        lines.append("  It is also a Claude plugin: Claude Code will start its hooks and MCP servers.")
    part = Operation(
        steps=(step,),
        lines=tuple(lines),
        names=(name,),
        lock_file_entries=((folder, entry),),
        bases=(skill.folder,),
        gains=tuple((name, each) for each in capabilities),
    )
    return screened(context, part)


def _batch(context: LibraryContext, skill: FetchedSkill) -> Batch:
    agents = some_of(list(map(title, context.library.inputs.agents)), 5)
    where = "into this project" if context.project else f"for {agents or 'no agent'}"
    return Batch("Install", f"from {skill.entry.origin.short}, {where}", is_scanned=True)


def _remark(scripts: Collection[str], hosts: Sequence[Capability]) -> str:
    names = list(dict.fromkeys(each.detail for each in hosts))
    parts = (
        plural(len(scripts), "script") if scripts else "",
        f"mentions {some_of(names, 2)}" if names else "",
    )
    return "; ".join(filter(None, parts))


def _file_lines(draft: str, script_paths: set[str], verbose: bool) -> list[str]:
    """List every script with its size, and then a few of the other files, or with `verbose` all."""
    sizes = {file: status.st_size for file, status in read_tree(draft).hashed().files.items()}
    scripts = [file for file in sizes if file in script_paths]
    others = sorted(sizes.keys() - {*scripts, SKILL_FILE}, key=lambda file: (file.count("/"), file))
    lines = [f"  {plural(len(sizes), 'file')}, {plural(len(scripts), 'script')}"]
    lines += (MinorLine(f"  {sizes[file]:>9,}  {file}  (script)") for file in scripts)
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


def under_name(offers: Sequence[Offer], name: str | None) -> Sequence[Offer]:
    """Return the one skill to be installed under this name, or with no name the offers as they are."""
    if name is None:
        return offers
    check_legal_name(name)
    if len(offers) > 1:
        message = f"--as gives one skill another name, and {len(offers):,} were chosen."
        raise InputError("usage", "install", message, "Name one skill.")
    return [each._replace(folder=name, origin=each.origin._replace(installed_as=name)) for each in offers]


def install(fetcher: Fetcher, choice: Choice, others: Sequence[Operation] = ()) -> Operation:
    """Propose to install these skills. One that cannot be is skipped, or raises if it is the only one.

    `others` are the command's parts for any further skills.
    """
    context, folders = fetcher.context, set[str]()
    fetched = fetcher.take_each([offer.origin for offer in choice.skills])
    parts = [
        or_skipped(offer.name, partial(_install_one, fetcher, offer.folder, skill, folders))
        for offer, skill in zip(choice.skills, fetched, strict=True)
    ]
    proposal = batch("install", [*(failed_part(*each) for each in choice.failures), *parts, *others])
    # Only the author can shorten a skill, so that advice would just stand between the user and the question.
    notes = (
        each for each in lint_notes(context, proposal, parts) if context.verbose or each.rule != "long-file"
    )
    return proposal._replace(lines=(*proposal.lines, *choice.remarks), notes=tuple(notes))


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
        raise SkilldError("name-taken", name, message, "Install that one alone, with --as NEW.")
    folders.add(folder.casefold())
    listed, present = origins.lock_file_entries.get(folder), context.library.managed_source(folder)
    if listed and listed.origin.installed_as == name:  # it may have been renamed back
        entry = entry._replace(origin=entry.origin._replace(installed_as=name))
    has_other_query = listed and listed.origin.query_id not in ("", entry.origin.query_id)
    if listed and has_other_query and listed.origin._replace(query_id=entry.origin.query_id) == entry.origin:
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
            row = Batch("You have", f"from {entry.origin.short} already")
            return text_part(SkillLine(f"{name} is installed already.").as_row(row, name))
        message = f"{name} is installed already, in another version."
        raise SkilldError("name-taken", name, message, Remedy("Get this one", Update(exactly(name))))
    if has_same_files:
        row = Batch("Record that", f"of yours come from {entry.origin.short}")
        text = f"{name} is installed already. Record that it comes from {entry.origin}."
        line = SkillLine(text).as_row(row, name)
        return recording(folder, entry, line)._replace(names=(name,), bases=(skill.folder,))
    # An older copy may have another `name`, which its author has changed since.
    place = f"{context.managed.path}/{folder}"
    present = present or next((each for each in context.sources.all if each.path == place), None)
    if present and (part := _over_copy(fetcher, folder, present, skill._replace(entry=entry))):
        return part
    return _as_new(context, name, folder, skill._replace(entry=entry))


def _as_new(context: LibraryContext, name: str, folder: str, skill: FetchedSkill) -> Operation:
    try:
        part = propose_new_skill(context, folder, skill, skill.entry)
    except SkilldError as refusal:
        if refusal.problem.code == "name-taken":
            remedy = Remedy(refusal.problem.remedy, "To have both, install this one with --as NEW.")
            refusal.problem = refusal.problem._replace(remedy=remedy)
        raise
    return part._replace(warnings=(*part.warnings, *_on_copies(context, name, skill)))


def copy_entry(
    fetcher: Fetcher, folder: str, skill: FetchedSkill
) -> tuple[LockFileEntry, FetchedSkill | None] | None:
    """If a folder is a copy of some version of a skill, return its entry, and that version if found."""
    origin = skill.entry.origin._replace(commit=None)
    entry = unverified(origin, folder, record_of_gh(folder).get("skillFolderHash", ""))
    if base := find_base(fetcher, entry, folder):
        return base.entry, base
    return (entry, None) if looks_like_copy(folder, skill.folder) else None


def _over_copy(fetcher: Fetcher, folder: str, present: Source, skill: FetchedSkill) -> Operation | None:
    """Return the part that brings a copy of the skill to this version, or None if it is another skill."""
    origin, origins = skill.entry.origin, fetcher.context.library.origins
    installed, base, omitted = origins.installed_for(present), None, ""
    if os.path.islink(present.path) or origins.failure:
        return None
    if installed and installed.origin._replace(ref=origin.ref, commit=origin.commit) != origin:
        return None
    if installed:
        line = f"From now on, {present.name} follows {origin.ref or 'the default branch'}."
    elif found := copy_entry(fetcher, present.real, skill):
        (installed, base), omitted = found, OMITTED_FROM_ANY_COPY
        line = f"{present.name} is a copy of {installed.origin}. Record that as its origin."
    else:
        return None
    version = NewVersion(folder, present, installed, skill, skill.entry, omitted)
    if not (update := bring_to(fetcher, version, None, force=False)).conflicts:
        return combine("", [text_part(line), update.part()])
    followed = installed.origin._replace(ref=origin.ref)
    part = recording(folder, installed._replace(origin=followed, pinned=False), line)
    if base:  # a later update would take what the copying has changed for edits
        staying = bring_to(fetcher, version._replace(fetched=base, entry=installed), None, force=False)
        part = staying.part()._replace(lines=(line,))
    settle = Update(exactly(folder), project=bool(fetcher.context.project))
    return combine("", [part, text_part(f"  {update.conflict_text()} Yours stay. To settle that:  {settle}")])


def first_step(context: LibraryContext, copy: Source | Found) -> Request | None:
    """Return what brings a skill to the managed root, where alone it can have an origin."""
    if isinstance(copy, Found):
        return Adopt(exactly(copy.name))
    return None if copy.root.managed else Move(exactly(copy.name), context.managed.name)


def without_origin(context: LibraryContext, name: str | None = None) -> list[Source | Found]:
    """Return the user's own skills that are not known to come from anywhere: all, or those of this name."""
    library = context.library
    sources = [entry.source for entry in context.sources.called(name)] if name else context.sources.all
    own = (each for each in sources if each.root.managed or not (each.root.shared or each.root.plugin))
    found = library.found_called(name) if name else library.found
    return [*(each for each in own if not library.origins.installed_for(each)), *found]


def _on_copies(context: LibraryContext, name: str, skill: FetchedSkill) -> Iterator[str]:
    """Yield a sentence for each copy outside the managed root, whose edits the installed skill will lack."""
    for copy in without_origin(context, name):
        is_copy = copy.name == name and looks_like_copy(copy.path, skill.folder)
        if is_copy and is_modified(real_path(copy.path), skill.entry):
            step = first_step(context, copy)
            yield f"{tilde(copy.path)} is an older or edited copy. To keep its edits, first:  {step}"


def recording(folder: str, entry: LockFileEntry, line: str) -> Operation:
    """Return a part that changes only a skill's entry in the lock file."""
    return Operation(lines=(line,), names=(folder,), lock_file_entries=((folder, entry),))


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
