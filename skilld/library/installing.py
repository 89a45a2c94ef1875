"""`install` and `update`."""

import os
from collections.abc import Collection, Sequence

from skilld.catalog import SKILL_FILE
from skilld.library import trees
from skilld.library.authoring import check_free, lint_draft, shadowing
from skilld.library.lockformat import Locked, Origin
from skilld.library.proposal import LibraryContext, Proposal, combine
from skilld.library.sources.fetcher import Fetcher
from skilld.library.sources.offers import identify
from skilld.library.transaction import Step, refuse_foreign_folders
from skilld.problems import SkilldError
from skilld.system.files import read_file
from skilld.system.paths import tilde, within
from skilld.text import did_you_mean, plural, quote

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


def install(
    context: LibraryContext, fetcher: Fetcher, source: Origin, names: Sequence[str], everything: bool
) -> Proposal:
    """With `everything`, a name that is taken is skipped, where otherwise it refuses."""
    context.installed()  # a lock file that is not valid refuses the command before anything is fetched
    parts = []
    locked: dict[str, Locked] = {}
    for offer in fetcher.choose(source, names, everything):
        draft, origin = fetcher.take(offer.origin)
        name, folder, _ = identify(draft, offer.folder)
        entry, present = Locked(origin, trees.digest(draft)), context.in_managed(folder)
        try:
            if (
                context.survey.managed_source(folder)
                and os.path.isdir(present)
                and trees.digest(os.path.realpath(present)) == entry.hash
            ):
                parts.append(Proposal("", lines=(f"{name} is installed already.",)))
                continue
            if folder.casefold() in map(str.casefold, locked):
                raise SkilldError(
                    "name-taken", name, f"{origin} has a name that another has too.", "Install one."
                )
            check_free(context, folder, name)
        except SkilldError as refusal:
            if not everything:
                raise
            parts.append(Proposal("", skipped=((name, refusal.problem.message),)))
            continue
        locked[folder] = entry
        parts.append(_arrival(context, folder, name, draft, entry))
    parts.append(Proposal("", lines=tuple(dict.fromkeys(fetcher.remarks))))
    return _linted(context, combine(f"install {' '.join(locked)}"[:200], parts))._replace(
        locked=tuple(locked.items())
    )


def _linted(context: LibraryContext, proposal: Proposal) -> Proposal:
    """Add lint's notes to a proposal that has one step for each skill. The skills may link to each other."""
    drafts = {step.place: step.new for step in proposal.steps if step.new}
    top = os.path.realpath(context.managed.path)
    notes = (
        note
        for name, place in zip(proposal.names, drafts, strict=True)
        for note in lint_draft(
            context,
            name,
            context.managed.path + place.removeprefix(top) if within(place, top) else place,
            drafts,
        )
    )
    return proposal._replace(notes=tuple(notes))


def _arrival(context: LibraryContext, folder: str, name: str, draft: str, entry: Locked) -> Proposal:
    files = list(trees.entries(draft))
    scripts = {file for file, status in files if _is_script(draft, file, status)}
    # Every script is named, however many files there are.
    shown = [
        (file, status)
        for index, (file, status) in enumerate(files)
        if index < _MOST_LISTED or file in scripts
    ]
    lines = [
        f"Install {name} from {entry.origin}:",
        f"  {plural(len(files), 'file')}, {plural(len(scripts), 'script')}",
        *(f"  {status.st_size:>9,}  {file}{'  (script)' * (file in scripts)}" for file, status in shown),
        *([f"  ... and {len(files) - len(shown):,} more"] if len(shown) < len(files) else []),
        *shadowing(context, name, folder),
    ]
    if os.path.exists(f"{draft}/.claude-plugin/plugin.json"):
        lines.append("  It is also a Claude plugin: Claude Code will start its hooks and MCP servers.")
    step = Step(context.in_managed(folder), check_free(context, folder), draft)
    return Proposal("", (step,), tuple(lines), names=(name,))


def _is_script(top: str, name: str, status: os.stat_result) -> bool:
    path = f"{top}/{name}"
    if name == SKILL_FILE or os.path.islink(path):
        return False
    return bool(status.st_mode & 0o111) or name.endswith(_SCRIPT_ENDINGS) or read_file(path, 2) == b"#!"


def restore(context: LibraryContext, fetcher: Fetcher) -> Proposal:
    """Install what the lock file has and the managed root lacks, exactly as it was."""
    installed, parts = context.installed(), []
    if not installed:
        message = f"No source was named, and {tilde(context.lock_file)} lists no skills to restore."
        remedy = "Name a source:  skilld install OWNER/REPO"
        raise SkilldError("nothing-locked", context.lock_file, message, remedy)
    for folder, entry in installed.items():
        if os.path.lexists(context.in_managed(folder)) or context.survey.managed_source(folder):
            continue
        draft, _ = fetcher.take(entry.origin)
        if trees.digest(draft) != entry.hash:
            message = (
                f"{folder} from {entry.origin} differs from the lock file's hash, so nothing was installed."
            )
            remedy = f"See what it holds now, and take that:  skilld update {quote(folder)}"
            raise SkilldError("hash-mismatch", folder, message, remedy)
        parts.append(_arrival(context, folder, identify(draft, folder)[0], draft, entry))
    return _linted(
        context, combine("install", parts or [Proposal("", lines=("Every skill in the lock file is here.",))])
    )


def _locked_folder(context: LibraryContext, installed: Collection[str], name: str) -> str:
    source = context.survey.managed_source(name)
    folder = os.path.basename(source.path) if source else name
    if folder in installed:
        return folder
    remedy = did_you_mean(name, installed, "Only skills from `skilld install` have an origin to update from.")
    raise SkilldError("not-installed", name, f"The lock file has no skill called {name}.", remedy)


def update(context: LibraryContext, fetcher: Fetcher, name: str | None, overwrite: bool) -> Proposal:
    """`overwrite` lets it replace local edits, which then go to the trash."""
    installed, parts = context.installed(), []
    folders: Collection[str] = [_locked_folder(context, installed, name)] if name else installed
    locked: dict[str, Locked] = {}
    for folder in folders:
        try:
            part, entry = _one_update(context, fetcher, folder, installed[folder], overwrite)
        except SkilldError as refusal:
            if name:
                raise
            part = Proposal("", skipped=((folder, f"{refusal.problem.message} {refusal.problem.remedy}"),))
        if part.steps:
            locked[folder] = entry
        parts.append(part)
    proposal = combine(
        f"update {' '.join(locked)}"[:200], parts or [Proposal("", lines=("No skills are installed.",))]
    )
    return _linted(context, proposal)._replace(locked=tuple(locked.items()))


def _one_update(
    context: LibraryContext, fetcher: Fetcher, folder: str, old: Locked, overwrite: bool
) -> tuple[Proposal, Locked]:
    draft, origin = fetcher.take_latest(old.origin, folder)
    new, source = Locked(origin, trees.digest(draft)), context.survey.managed_source(folder)
    place = (
        context.real_place(source)
        if source and os.path.basename(source.path) == folder
        else context.in_managed(folder)
    )
    name = identify(draft, folder)[0]
    if not os.path.lexists(place):
        return _arrival(context, folder, name, draft, new), new
    if new.hash == old.hash:
        return Proposal("", lines=(f"{folder} is up to date.",)), old
    refuse_foreign_folders(place)
    content = os.path.realpath(place)
    if name.casefold() != (was := identify(content, folder)[0]).casefold():
        message = f"{was} is now called {name}, which its disables and filters would not follow."
        raise SkilldError("renamed", folder, message, "Delete it, and install it again.")
    edited = trees.digest(content) not in (old.hash, new.hash) or os.path.lexists(f"{content}/.git")
    if edited and not overwrite:
        remedy = f"To see the diff and replace them:  skilld update --force {quote(folder)}"
        raise SkilldError("local-edits", folder, f"{folder} has an update, and local edits.", remedy)
    lines = (f"Update {folder} from {origin}.", *(["  Your local edits go to the trash."] if edited else []))
    diff = tuple(trees.compare(content, draft, f"old/{folder}", f"new/{folder}"))
    return Proposal("", (Step(place, trees.digest(place), draft),), lines, diff, names=(name,)), new
