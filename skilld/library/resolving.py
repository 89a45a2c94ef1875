"""Works out the proposal of `resolve`, which settles real folders that have a library skill's name."""

import os
from collections.abc import Sequence
from enum import StrEnum

from skilld.capabilities.reading import gains_between
from skilld.capabilities.wording import gain_lines
from skilld.catalog import Source
from skilld.library.drafts import check_leaks_in_folder
from skilld.library.proposal import DifferingCopies, LibraryContext, Proposal, Variant, text_part
from skilld.library.transaction import Step, replacing
from skilld.problems import SkilldError
from skilld.system import diffs, trees
from skilld.system.paths import tilde
from skilld.text import command_line, join_words


class Keep(StrEnum):
    LIBRARY = "library"
    COPY = "copy"


def resolve(context: LibraryContext, name: str, keep: Keep | None, chosen: str | None = None) -> Proposal:
    """Propose to trash the skill's leftover copies. Where one differs, `keep` says whose content stays.

    `chosen` is the path of the copy to keep, if the copies differ from each other too.
    """
    source, copies = _source_and_copies(context, name)
    if not copies:
        return text_part(f"{source.name} has no leftover copy.")
    digest = trees.digest(source.real)
    # A history of its own may hold commits that are nowhere else.
    differing = [path for path in copies if trees.digest(path) != digest or os.path.lexists(f"{path}/.git")]
    contents = {trees.digest(path) for path in differing}
    if chosen and os.path.realpath(chosen) not in map(os.path.realpath, copies):
        remedy = f"Choose {join_words(map(tilde, copies), 'or')}."
        raise SkilldError("not-a-copy", chosen, f"{tilde(chosen)} is not a copy of {source.name}.", remedy)
    if differing and not chosen and (keep is None or (keep is Keep.COPY and len(contents) > 1)):
        same = _trash(source, [path for path in copies if path not in differing], differing)
        return same._replace(
            skipped=((source.name, _how_to_choose(source, differing, len(contents))),),
            differing_copies=(_variants(source, differing),),
        )
    proposal = _trash(source, copies, differing)
    if not any(source in links.values() for links in context.survey.layout.links.values()):
        note = f"  {source.name} is not switched on here, so no link takes the place of a copy."
        proposal = proposal._replace(lines=(*proposal.lines, note))
    if chosen or (differing and keep is Keep.COPY):
        return _with_content_of(context, proposal, source, chosen or differing[0])
    return proposal._replace(diff=tuple(line for path in differing for line in _diff(source, path)))


def _source_and_copies(context: LibraryContext, name: str) -> tuple[Source, list[str]]:
    leftovers = context.survey.leftover_copies()
    found = context.survey.found_called(name)
    source = (
        next((leftovers[each] for each in found if each in leftovers), None) or context.called(name)[0].source
    )
    return source, [each.path for each, of in leftovers.items() if of.is_called(source.name)]


def _trash(source: Source, copies: Sequence[str], differing: Sequence[str]) -> Proposal:
    """Return the proposal that moves these copies to the trash."""
    places = [f"{os.path.realpath(os.path.dirname(path))}/{os.path.basename(path)}" for path in copies]
    lines = []
    for path in copies:
        how = "differs from" if path in differing else "is identical to"
        history = " Its .git goes with it." if os.path.lexists(f"{path}/.git") else ""
        lines.append(f"Move {tilde(path)}, which {how} {source.label}, to the trash.{history}")
    return Proposal(
        command=f"resolve {source.name}",
        steps=tuple(replacing(place, None) for place in places),
        lines=tuple(lines),
        names=(source.name,) if copies else (),
    )


def _with_content_of(context: LibraryContext, proposal: Proposal, source: Source, copy: str) -> Proposal:
    """Add to the proposal that the library's skill gets the content of this copy."""
    if source.path == source.root.path or os.path.lexists(f"{source.real}/.git"):
        message = f"{tilde(source.real)} is a whole root or a git checkout, which skilld does not replace."
        remedy = (
            f"Copy over what you want to keep. Then:  {command_line('resolve', source.name, keep='library')}"
        )
        raise SkilldError("not-replaceable", source.name, message, remedy)
    real = os.path.realpath(copy)
    step = Step(source.real, trees.digest(source.real), new=real, relink=(), without=(".git",))
    gains = gains_between(source.real, real)
    headline = f"Give {tilde(source.real)} the content of {tilde(copy)}. What it has now goes to the trash."
    return proposal._replace(
        steps=(step, *proposal.steps),
        lines=(headline, *gain_lines(gains, context.verbose), *proposal.lines),
        diff=_diff(source, copy),
        findings=check_leaks_in_folder(context, real, source.path),
        gains=tuple((source.name, each) for each in gains),
    )


def _diff(source: Source, copy: str) -> tuple[str, ...]:
    return tuple(diffs.compare(source.real, copy, tilde(source.path), tilde(copy)))


def _variants(source: Source, differing: Sequence[str]) -> DifferingCopies:
    """Return the library's skill, and then each other content that a copy has."""
    groups: dict[str, list[str]] = {}
    for path in differing:
        groups.setdefault(trees.digest(path), []).append(path)
    return DifferingCopies(
        source.name,
        tuple(
            Variant(
                paths=tuple(paths),
                changed=max(status.st_mtime for _, status in trees.entries(os.path.realpath(paths[0]))),
                diff=_diff(source, os.path.realpath(paths[0])) if paths[0] != source.path else (),
            )
            for paths in ([source.path], *groups.values())
        ),
    )


def _how_to_choose(source: Source, differing: Sequence[str], contents: int) -> str:
    copy = command_line(
        "resolve", source.name, keep="copy", from_=tilde(differing[0]) if contents > 1 else ""
    )
    library = command_line("resolve", source.name, keep="library")
    subject = f"{join_words(map(tilde, differing))} {'differs' if len(differing) == 1 else 'differ'}"
    return f"{subject} from {source.label}. Keep the library's:  {library}    Keep the copy:  {copy}"
