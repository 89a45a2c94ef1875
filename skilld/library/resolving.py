"""Works out the operation of `resolve`, which settles leftover copies of a skill, and edited ones."""

import os
import stat
from collections.abc import Mapping, Sequence

from skilld.base import trees
from skilld.base.paths import absolute, read_link, real_entry, real_path, tilde, within
from skilld.base.problems import Remedy, Shell, SkilldError
from skilld.base.requests import NAME, Command, Resolve, exactly
from skilld.base.text import join_words, quote
from skilld.checks.capabilities.model import gain_lines
from skilld.checks.capabilities.reading import gains_between
from skilld.journal.steps import Step, refuse_foreign_folders, replacing
from skilld.library.adoption import Chooser, differing_copies, find_copy
from skilld.links.copies import Content, read_marker
from skilld.links.copy_survey import content_reader
from skilld.operations.drafts import screened
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    combine,
    propose_for_each,
    text_part,
)
from skilld.operations.selecting import Selected, Selection, select
from skilld.skills import COPY_MARKER, SKILL_FILE, Source
from skilld.skills.sources import effective_or_first
from skilld.skills.tree import SPECIAL_FILE, compare_folders, digest_at, identities_at, identity, read_tree


def _refuse_if_unmovable(copy: str) -> None:
    """Raise if the copy has something that can be neither compared nor moved to the trash."""
    refuse_foreign_folders(real_path(copy))
    for name, cause in sorted(read_tree(real_path(copy)).not_kept.items()):
        if cause == SPECIAL_FILE:
            path = f"{copy}/{name}"
            message = f"{tilde(path)} is a pipe, a socket or a device, which cannot go to the trash."
            raise SkilldError(
                "special-file", path, message, Remedy("Remove it first", Shell(f"rm {quote(tilde(path))}"))
            )


def _as_source(context: LibraryContext, source: Source, copy: str) -> str:
    """Return a scratch folder that holds the source as it would be with the content of this copy.

    A copy lacks the source's symlinks, and what is no part of a skill, such as `node_modules`. Those are
    put back, unless the edit touched them.
    """
    draft = context.new_folder("skill")
    trees.copy(real_path(copy), draft, removed=(), without=(COPY_MARKER,))
    original = read_tree(source.real)
    copied, edited = _identities(content_reader(context.library).read(source)), identities_at(draft)
    for name in original.statuses:
        path = f"{source.real}/{name}"
        if os.path.islink(path) and _part(copied, name) == _part(edited, name) and _has_room(draft, name):
            trees.erase(f"{draft}/{name}")
            trees.copy(path, f"{draft}/{name}")
    for name in set(original.left_out) - {".git", COPY_MARKER}:
        if _has_room(draft, name) and not os.path.lexists(f"{draft}/{name}"):
            trees.copy(f"{source.real}/{name}", f"{draft}/{name}")
    return draft


def _identities(content: Content) -> dict[str, str]:
    files = {name: identity(path, os.stat(path)) for name, path in content.files.items()}
    return files | {name: f"link {destination}" for name, destination in content.links.items()}


def _part(identities: Mapping[str, str], folder: str) -> dict[str, str]:
    return {name: each for name, each in identities.items() if within(name, folder)}


def _has_room(draft: str, name: str) -> bool:
    """Tell whether the folder for this entry is in the draft, and not behind a symlink that the edit made."""
    folder = os.path.dirname(f"{draft}/{name}")
    return os.path.isdir(folder) and real_path(folder) == folder


def _new_link_out(source: Source, content: str) -> str | None:
    """Return a symlink in the folder `content` that leads out of it, and that the source does not have.

    From the library, a link that a sandbox has made would reach files that the sandbox itself cannot.
    """
    top = real_path(content)
    for name, status in read_tree(top).hashed().files.items():
        if not stat.S_ISLNK(status.st_mode):
            continue
        text = os.readlink(f"{top}/{name}")
        written = os.path.normpath(os.path.join(os.path.dirname(name), text))
        stays_inside = written.split("/")[0] not in ("", "..") and within(real_path(f"{top}/{name}"), top)
        if not stays_inside and text != read_link(f"{source.real}/{name}"):
            return name
    return None


def resolve_selected(context: LibraryContext, request: Resolve, chooser: Chooser) -> Operation:
    """Propose to settle the copies of the skills that the request names, or of all."""
    library = context.library
    names = {source.name for source in library.leftover_copies().values()}
    for folder in map(os.path.basename, library.edited_copies):
        entries = context.sources.called(folder)
        names.add(effective_or_first(entries).name if entries else folder)
    everything = Selection(list(map(Selected, sorted(names))), [], False)
    selection = everything if request.all else select(library, request.names)
    if not selection.is_one_name:
        names.update(selector.removeprefix(NAME) for selector in request.names)
        with_copies = {each.name: each for each in selection.skills if each.name in names}
        if not (with_copies or selection.failures):
            return text_part("There is no leftover copy.")
        selection = selection._replace(skills=list(with_copies.values()))
    return propose_for_each("resolve", selection, lambda each: _resolve(context, each.name, request, chooser))


def _resolve(context: LibraryContext, name: str, request: Resolve, chooser: Chooser) -> Operation:
    """Propose to trash the skill's leftover copies. Where one differs, the user says whose content stays."""
    if not context.sources.called(name) and (orphans := _edited_copies(context, name)):
        return _without_source(context, name, orphans, "copy" if request.chosen else request.keep)
    source, copies = _source_and_copies(context, name)
    if not copies:
        return text_part(f"{source.name} has no leftover copy.")
    digest = digest_at(source.real)
    groups: dict[str, dict[str, str]] = {}  # the copies that differ, by their content
    for path, real in copies.items():
        # A history of its own may hold commits that are nowhere else.
        if (own_digest := digest_at(real)) != digest or _has_git(path):
            groups.setdefault(own_digest, {})[path] = real
    differing = [path for group in groups.values() for path in group]
    is_asked = False
    if request.chosen:
        kept = find_copy(source.name, copies, absolute(request.chosen))
    elif request.keep == "library" or not differing:
        kept = source.path
    elif request.keep == "copy" and len(groups) == 1:
        kept = differing[0]
    else:
        variants = differing_copies(source.name, [{source.path: source.real}, *groups.values()])
        if not (answer := chooser.copy_to_keep(variants)):
            usable = [path for path in differing if not _why_not_kept(context, source, path, copies[path])]
            return _trash(source, [path for path in copies if path not in differing], differing)._replace(
                skipped=((source.name, _how_to_choose(source, differing, usable, len(groups))),),
                differing_copies=(variants,),
            )
        kept, is_asked = find_copy(source.name, [source.path, *copies], answer), True
    proposal = _trash(source, list(copies), differing)
    if not any(links.get(source.link) == source for links in context.library.layout.links.values()):
        note = f"  {source.name} is not switched on here, so no link takes the place of a copy."
        proposal = proposal._replace(lines=(*proposal.lines, note))
    if kept in copies:
        proposal, differing = _with_content_of(context, proposal, source, kept, copies[kept]), [kept]
    if is_asked and chooser.still_sees_diffs:
        return proposal
    diffs = (
        compare_folders(source.real, copies[path], tilde(source.path), tilde(path)) for path in differing
    )
    return proposal._replace(diff=tuple(line for diff in diffs for line in diff))


def _releasing(copy: str) -> Operation:
    """Return the part that takes the marker out of a copy, which then is a folder like any other."""
    step = replacing(f"{real_path(copy)}/{COPY_MARKER}", None)
    is_skill = os.path.isfile(f"{copy}/{SKILL_FILE}")
    what = (
        "a skill of its own, which you can adopt" if is_skill else f"a plain folder. It has no {SKILL_FILE}"
    )
    return Operation(steps=(step,), lines=(f"Keep {tilde(copy)} as {what}.",))


def _has_git(copy: str) -> bool:
    return any(os.path.basename(name) == ".git" for name in read_tree(real_path(copy)).hashed().left_out)


def _source_and_copies(context: LibraryContext, name: str) -> tuple[Source, dict[str, str]]:
    """Return the skill, and the path of each copy with the real folder that has the copy's content."""
    leftovers = context.library.leftover_copies(context.library.found_called(name))
    source = next(iter(leftovers.values()), None) or effective_or_first(context.called(name))
    copies = {each.path: real_path(each.path) for each in context.library.leftover_copies_of(source)}
    edited = _edited_copies(context, source.link)
    return source, copies | {path: _as_source(context, source, path) for path in edited}


def _edited_copies(context: LibraryContext, name: str) -> list[str]:
    edited = context.library.edited_copies
    paths = [path for path in edited if os.path.basename(path).casefold() == name.casefold()]
    for path in paths:
        _refuse_if_unmovable(path)
    return paths


def _without_source(context: LibraryContext, name: str, copies: Sequence[str], keep: str | None) -> Operation:
    """Propose what becomes of the edited copies of a skill that is no longer in the library."""
    if held := next((source for source in context.library.holds.sources if source.is_called(name)), None):
        message = f"{name} is at {tilde(held.path)}, which cannot be read just now."
        raise SkilldError("root-unavailable", name, message, Remedy("See why", Command("status")))
    if keep is None:
        why = Remedy(
            f"It is no longer in the library, but was edited at {join_words(map(tilde, copies))}.",
            "Trash the copy",
            Resolve(exactly(name), keep="library"),
            "Keep it",
            Resolve(exactly(name), keep="copy"),
        )
        return Operation(command=f"resolve {name}", skipped=((name, why),))
    parts = [
        _releasing(path)
        if keep == "copy"
        else Operation("", (replacing(real_path(path), None),), (f"Move {tilde(path)} to the trash.",))
        for path in copies
    ]
    return combine(f"resolve {name}", parts)._replace(names=(name,))


def _trash(source: Source, copies: Sequence[str], differing: Sequence[str]) -> Operation:
    """Return the proposal that moves these copies to the trash."""
    places = [real_entry(path) for path in copies]
    lines = []
    for path in copies:
        how = "differs from" if path in differing else "is identical to"
        history = " Its .git goes with it." if _has_git(path) else ""
        lines.append(f"Move {tilde(path)}, which {how} {source.label}, to the trash.{history}")
    return Operation(
        command=f"resolve {source.name}",
        steps=tuple(replacing(place, None) for place in places),
        lines=tuple(lines),
        names=(source.name,) if copies else (),
    )


def _why_not_kept(context: LibraryContext, source: Source, copy: str, real: str) -> str | None:
    """Say why this copy, whose content is at `real`, cannot take the place of the library's skill."""
    if (marker := read_marker(copy)) and within(marker.source, context.places.generated):
        return f"{tilde(copy)} is a copy of a trigger shell, so it cannot take the place of the skill."
    if source.path == source.root.path or os.path.lexists(f"{source.real}/.git"):
        return f"{tilde(source.real)} is a whole root or a git checkout, which skilld does not replace."
    if not os.path.lexists(f"{copy}/{SKILL_FILE}"):
        return f"{tilde(copy)} has no {SKILL_FILE}, so it cannot take the place of the skill."
    folder = context.library.routes.folders[real_path(os.path.dirname(copy))]
    is_untrusted = folder.copies or copy in context.library.edited_copies
    if is_untrusted and (link := _new_link_out(source, real)):
        return f"{tilde(copy)}/{link} is a new symlink that leads out of the skill, so the copy is not taken."
    return None


def _with_content_of(
    context: LibraryContext, proposal: Operation, source: Source, copy: str, real: str
) -> Operation:
    """Add to the proposal that the library's skill gets the content of this copy, which is at `real`."""
    if message := _why_not_kept(context, source, copy, real):
        remedy = Remedy(
            "Copy over what you want to keep.", "Then", Resolve(exactly(source.name), keep="library")
        )
        raise SkilldError("not-replaceable", source.name, message, remedy)
    # The symlinks in a scratch folder are written for the source's place already.
    relink = None if within(real, context.scratch) else ()
    step = Step(source.real, digest_at(source.real), new=real, relink=relink, without=(".git", COPY_MARKER))
    gains = gains_between(source.real, real, context.mask)
    headline = f"Give {tilde(source.real)} the content of {tilde(copy)}. What it has now goes to the trash."
    if (marker := read_marker(copy)) and marker.source_hash != content_reader(context.library).read(
        source
    ).hash:
        headline += " That includes changes that the copy never got."
    part = proposal._replace(
        steps=(step, *proposal.steps),
        lines=(headline, *gain_lines(gains, context.verbose), *proposal.lines),
        gains=tuple((source.name, each) for each in gains),
    )
    return screened(context, part)


def _how_to_choose(source: Source, differing: Sequence[str], usable: Sequence[str], contents: int) -> Remedy:
    """`usable` are those of the differing copies that could take the place of the skill."""
    names = exactly(source.name)
    subject = f"{join_words(map(tilde, differing))} {'differs' if len(differing) == 1 else 'differ'}"
    remedy = Remedy(f"{subject} from {source.label}.", "Keep the library's", Resolve(names, keep="library"))
    if not usable:
        return remedy
    chosen = tilde(usable[0]) if contents > 1 else None
    return Remedy(remedy, "Keep the copy", Resolve(names, keep="copy", chosen=chosen))
