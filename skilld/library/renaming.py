"""Works out the operation of `rename`, which changes a skill's folder and its name together."""

import os
import re
import stat
from contextlib import suppress

from skilld.base import diffs, trees
from skilld.base.files import read_file
from skilld.base.git.commands import ignored_paths
from skilld.base.paths import real_path, tilde, within
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Install
from skilld.base.text import decode, join_words
from skilld.journal.steps import Provenance, Step, replacing
from skilld.library.authoring import check_legal_name
from skilld.library.fetching.fetcher import Fetcher
from skilld.library.shared_files import SharedFiles
from skilld.library.updating import installed_version
from skilld.operations.drafts import private_entries, screened
from skilld.operations.operation import LibraryContext, Operation, combine, text_part
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE, Source
from skilld.skills.frontmatter import give_name, with_name
from skilld.skills.lock_file import LockFileEntry
from skilld.skills.tree import NOISE, digest_at, read_tree


def rename(fetcher: Fetcher, source: Source, name: str) -> Operation:
    """Propose that a source gets this name. The forecast adds the choices that follow it."""
    context, old = fetcher.context, fetcher.context.real_place(source)
    check_legal_name(name)
    new = f"{os.path.dirname(old)}/{name}"
    holds_a_root = any(within(scan.real, source.real) for scan in context.library.scans)
    moves = not (holds_a_root or (os.path.lexists(new) and os.path.samestat(os.lstat(old), os.lstat(new))))
    path = f"{os.path.dirname(source.path)}/{name}" if moves else source.path
    _refuse_if_taken(context, source, name, path)
    file, text = real_path(source.file), read_file(source.file)
    renamed = with_name(text, name)
    if renamed == text and not moves:
        if source.name == name:
            return text_part(f"{source.label} has that name already.")
        message = f"{source.label} has no `name`, and its folder cannot be renamed."
        raise SkilldError("bad-frontmatter", source.name, message, f"Add the line:  name: {name}")
    parts = [text_part(f"Rename {source.label} to {name}.")]
    if moves:
        parts.append(_moving(context, source, old, new)._replace(lines=(f"  It moves to {tilde(path)}.",)))
    if renamed != text and not (moves and within(file, old)):
        draft = context.new_file(renamed, stat.S_IMODE(os.stat(file).st_mode))
        parts.append(screened(context, Operation("", (replacing(file, draft),))))
    real = new if moves and old == source.real else source.real
    operation = combine(f"rename {source.name} {name}", [*parts, _in_lock_file(fetcher, source, name)])
    return operation._replace(
        diff=tuple(diffs.unified(text, renamed, tilde(source.file), tilde(f"{path}/{SKILL_FILE}"))),
        names=(name,),
        warnings=(*operation.warnings, *_references_to(context, source, moves)),
        renamed=((source, source._replace(name=name, link=name, path=path, real=real)),),
    )


def _references_to(context: LibraryContext, source: Source, moves: bool) -> list[str]:
    """Name each skill that refers to the old name or folder, as no author's text is rewritten."""
    known, name = context.library.needs.checked().known.skills, re.escape(source.name)
    # A skill that only mentions another does not need it, and yet would name one that is gone.
    mention = re.compile(rf"`(?:[/$]|[\w-]+:)?{name}`|(?<![\w-]){name}\W{{0,2}} skill\b")
    places = []
    for other in context.sources.all:
        for each in known.get(other.path, ()):
            if source.is_called(each.sibling) or (moves and within(each.target(other.real), source.real)):
                places.append(f"{other.name} ({each.place})")
        with suppress(OSError):
            text = decode(read_file(other.file, MOST_SKILL_FILE_BYTES))
            lines = enumerate(text.split("\n") if source.name in text else (), 1)
            places += (
                f"{other.name} ({SKILL_FILE}:{number})" for number, line in lines if mention.search(line)
            )
    listed = join_words(dict.fromkeys(places))
    return [f"These refer to {source.name}, and stay as they are: {listed}."] if places else []


def _refuse_if_taken(context: LibraryContext, source: Source, name: str, path: str) -> None:
    context.library.refuse_if_lost(path)
    namesakes = (entry.source for entry in context.sources.called(name))
    taken = [each.path for each in namesakes if each.root == source.root and each != source]
    if path != source.path and os.path.lexists(path):
        taken.append(path)
    if source.root.managed and name in context.library.origins.missing:
        taken.append(context.lock_file)
    if taken:
        message = f"Root {source.root.name} has {name} already, at {tilde(taken[0])}."
        raise SkilldError("name-taken", name, message, "Choose another name, or rename that one first.")


def _moving(context: LibraryContext, source: Source, old: str, new: str) -> Operation:
    """Return the part that moves a skill's entry, with all that is in it, and the new name written there."""
    removal = replacing(old, None)
    trees.copy(old, draft := context.new_folder("skill"))
    private = []
    if not os.path.islink(old):
        for name in read_tree(old).files:
            link, real = f"{draft}/{name}", real_path(f"{old}/{name}")
            text = os.readlink(link) if os.path.islink(link) else ""
            if within(real, old) and (text.startswith("/") or f"../{os.path.basename(old)}/" in text):
                os.unlink(link)  # it leads into the skill by way of the old name
                os.symlink(os.path.relpath(real, os.path.dirname(f"{old}/{name}")), link)
        give_name(draft, os.path.basename(new))
        private = private_entries(source.real)
    arrival = Step(new, expected=None, new=draft, provenance=Provenance.RETURNING)
    # What git ignores in the old place it will ignore in the new, so that goes to nobody.
    context.shared.admit(arrival._replace(without=tuple(private)), draft)
    hidden = tuple(f"{new}/{name}" for name in private)
    if ignored_paths(os.path.dirname(old), [old, f"{new}/{SKILL_FILE}"]) == [old]:  # by its old name only
        hidden = (new,)
    return Operation("", (arrival, removal), hidden=hidden)


def _in_lock_file(fetcher: Fetcher, source: Source, name: str) -> Operation:
    """Return the part that records an installed skill as if it had been installed under the new name."""
    context, origins = fetcher.context, fetcher.context.library.origins
    listed = context.installed() if source.root.managed else {}
    key = next((key for key in listed if origins.sources.get(key) == source), None)
    if key is None:
        return text_part()
    if key in origins.behind:
        message = f"The lock file has another version of {source.name}."
        raise SkilldError("lock-differs", source.name, message, Remedy("Get that first", Install()))
    entry = origins.installed[key]
    base: str | None = None
    if digest_at(source.real) == entry.hash:
        trees.copy(source.real, base := context.new_folder("base"), without=NOISE)
    elif not entry.folder_ids:  # with those, the hash may have edits in any case
        base = installed_version(fetcher, entry, source.real)
    entry = entry._replace(origin=entry.origin._replace(installed_as=name))
    if base:
        give_name(base, name)
        renamed = LockFileEntry.of(entry.origin, base)
        entry = entry._replace(hash=renamed.hash, lf_hash=renamed.lf_hash)
    unknown = (
        "What was installed is not known just now, so in an update each file that differs is a conflict."
    )
    shared = SharedFiles(context)
    shared.rename(key, name)
    return Operation(
        steps=shared.operation().steps,
        lines=(f"  `skilld update` still follows {entry.origin}.",),
        warnings=() if base or entry.folder_ids else (unknown,),
        lock_file_entries=tuple({key: None, name: entry}.items()),
        bases=(base,) if base and not entry.folder_ids else (),
    )
