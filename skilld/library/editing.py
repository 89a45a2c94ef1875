"""Works out `edit` and `rename`, which change one skill in any root: a file, all of them, or its name."""

import os
import re
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.base import diffs, trees
from skilld.base.files import read_file
from skilld.base.git.commands import ignored_paths
from skilld.base.paths import path_and_parents, real_path, tilde, within
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Command, Install, Why, exactly
from skilld.base.text import decode, join_words
from skilld.checks.capabilities.model import SkillFiles, gain_lines
from skilld.checks.capabilities.reading import file_at, files_in, gains
from skilld.history.folders import FolderLister
from skilld.journal.steps import Provenance, Step, replacing
from skilld.library.authoring import check_legal_name, copy_of_folder, unreadable_frontmatter
from skilld.library.fetching.fetcher import Fetcher
from skilld.library.shared_files import SharedFiles
from skilld.library.updating import installed_version
from skilld.operations.drafts import lint_draft, private_entries, screened
from skilld.operations.operation import LibraryContext, Operation, combine, text_part
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE, Source
from skilld.skills.frontmatter import give_name, with_name
from skilld.skills.lock_file import LockFileEntry
from skilld.skills.private_files import behind_lines, topmost
from skilld.skills.sources import effective_or_first
from skilld.skills.tree import NOISE, SkillTree, compare_trees, digest_at, read_tree, separate_folders


class Original(NamedTuple):
    """A file of a skill as it was when the editing began."""

    source: Source
    name: str  # its path in the skill
    content: bytes
    digest: str

    @property
    def path(self) -> str:
        return f"{self.source.path}/{self.name}"


def source_to_edit(context: LibraryContext, name: str, root: str | None) -> Source:
    """`root` is a root's name or a source's path. Without it, this is the effective source."""
    entries = [
        entry for entry in context.called(name) if root in (None, entry.source.root.name, entry.source.path)
    ]
    if not entries:
        remedy = Remedy("See", Why(exactly(name)))
        raise SkilldError("unknown-skill", name, f"Root {root} has no skill called {name}.", remedy)
    source = effective_or_first(entries)
    context.library.refuse_if_in_plugin(source.real)
    return source


def original(context: LibraryContext, source: Source, name: str | None) -> Original:
    """Read the file that the user wants to edit, which by default is the SKILL.md."""
    name = os.path.normpath(name or SKILL_FILE)
    place = real_path(f"{source.real}/{name}")
    if name != SKILL_FILE:
        tree = _files_of(context, source, read_tree(source.real).statuses)
        is_own = name in tree.files and (within(place, source.real) or not os.path.islink(tree.path(name)))
        if not (is_own and os.path.isfile(place)):
            message = f"{source.label} has no file {name} of its own."
            remedy = Remedy("To add files, give the whole skill", Command("edit NAME --file FOLDER"))
            raise SkilldError("unknown-file", name, message, remedy)
    digest = digest_at(place)  # first, so that a change in between is noticed
    return Original(source, name, read_file(place), digest)


def _files_of(context: LibraryContext, source: Source, followed: Collection[str]) -> SkillTree:
    """List a skill. Those of these entries that are links within the library stand for what they lead to."""
    tree = read_tree(source.real, separate_folders(context.places, context.library.scans))
    links = (name for name in tree.files if name in followed and os.path.islink(tree.path(name)))
    texts = {name: os.readlink(tree.path(name)) for name in links}
    reals = FolderLister(context.library).destinations(source.real, texts)
    return tree.through(
        {name: (texts[name], read_tree(real)) for name, real in reals.items() if os.path.exists(real)}
    )


def edit_file(context: LibraryContext, before: Original, content: bytes) -> Operation:
    """Propose to replace one file. Raise if the change breaks the skill, or if it has changed meanwhile."""
    source, place, label = before.source, real_path(before.path), tilde(before.path)
    if content == before.content:
        return text_part(f"{source.label} is unchanged.")
    if digest_at(place) != before.digest:
        message = f"{label} has changed since you began, so it was not overwritten."
        raise SkilldError("changed-meanwhile", before.path, message, "Merge your draft with it.")
    file = context.new_file(content, stat.S_IMODE(os.stat(place).st_mode))
    # The draft gets the skill's other files as links, so that lint can follow its references.
    draft, is_skill_file = context.new_folder(), place == real_path(source.file)
    for name in set(os.listdir(source.path)) - ({SKILL_FILE} if is_skill_file else set()):
        os.symlink(f"{source.path}/{name}", f"{draft}/{name}")
    if is_skill_file:
        os.rename(file, file := f"{draft}/{SKILL_FILE}")
    files = {**files_in(source.path), SKILL_FILE if is_skill_file else before.name: file_at(file)}
    diff = diffs.unified(before.content, content, label, label)
    return _changing(context, source, draft, [Step(place, before.digest, file)], files, diff)


def edit_folder(context: LibraryContext, source: Source, folder: str) -> Operation:
    """Propose to give a skill the files of this folder. Only those that differ are touched.

    What is no part of its content stays, such as its `.git`, and so does what belongs to this machine.
    """
    if source.path == source.root.path and not source.linkable:
        message = f"{source.label} lies directly in a root, so it has no folder of its own."
        raise SkilldError("not-replaceable", source.name, message, f"Give its {SKILL_FILE} alone.")
    behind = _staying_behind(context, source, real_path(folder))
    draft = copy_of_folder(context, folder, behind, relink=None)
    new = read_tree(draft)
    # A copy may have the content of a link in its place, as `cp -L` and `export` make it.
    filled = [name for name in new.statuses if name and os.path.islink(f"{source.real}/{name}")]
    filled = [name for name in filled if not os.path.islink(new.path(name))]
    same = [name for name in filled if _is_copy_of(new.path(name), real_path(f"{source.real}/{name}"))]
    same += _mend_links(source, real_path(folder), new)
    old, new = _files_of(context, source, filled).without(same), new.without(same)
    leaving = old.leaving()
    old = old.without(old.files.keys() - leaving.files.keys() - new.statuses.keys())
    if not (steps := list(_steps(old, new))):
        return text_part(f"{source.label} is unchanged.", *behind_lines(behind))
    diff = compare_trees(old, new, f"old/{source.name}", f"new/{source.name}")
    operation = _changing(context, source, draft, steps, files_in(draft), diff)
    if any(os.path.basename(step.place) == ".gitignore" for step in steps):
        # What stays, as it belongs to this machine, must not be committed now that its rule may be gone.
        staying = {*leaving.left_out, *old.left_out}.difference(new.statuses, same, [".git"])
        operation = operation._replace(hidden=(*operation.hidden, *map(old.path, topmost(staying))))
    return operation._replace(lines=(*operation.lines, *(f"  {line}" for line in behind_lines(behind))))


def _staying_behind(context: LibraryContext, source: Source, folder: str) -> list[str]:
    """Return the folder's private entries that would be new in a shared folder, also by way of a link."""
    if not os.path.isfile(f"{folder}/{SKILL_FILE}"):
        return []
    places = {name: f"{source.real}/{name}" for name in read_tree(folder).leaving().left_out}
    new = (name for name, place in places.items() if not os.path.lexists(place))
    return sorted(name for name in new if context.shared.around(real_path(places[name])))


def _mend_links(source: Source, folder: str, draft: SkillTree) -> Iterator[str]:
    """Make the draft's absolute links within the folder relative. Yield those to the skill's own entry.

    Such a link, as `cp -s` makes it, would take the place of the very file that it leads to.
    """
    for name in draft.files:
        if os.path.islink(link := draft.path(name)):
            text, start = os.readlink(link), os.path.dirname(f"{folder}/{name}")
            parent, last = os.path.split(os.path.join(start, text.rstrip("/")))
            destination = f"{real_path(parent)}/{last}"
            if destination == f"{source.real}/{name}":
                yield name
            elif text.startswith("/") and within(destination, folder) and folder != source.real:
                os.unlink(link)
                os.symlink(os.path.relpath(destination, start), link)


def _is_copy_of(copy: str, real: str) -> bool:
    return os.path.exists(real) and read_tree(real).identities() == read_tree(copy).identities()


def _steps(old: SkillTree, new: SkillTree) -> Iterator[Step]:
    """Yield a step for each topmost entry that comes, goes or changes."""
    before, after = old.identities(), new.identities()
    old_folders, new_folders = (tree.statuses.keys() - tree.files.keys() for tree in (old, new))
    with_leftovers = {folder for name in old.left_out for folder in _from_the_top(name)}
    tops = set()
    for name in before.keys() | after.keys():
        if before.get(name) != after.get(name):
            staying = old_folders & new_folders if name in after else new_folders | with_leftovers
            tops.add(next((each for each in _from_the_top(name) if each not in staying), name))
    for name in sorted(tops):
        if tops.isdisjoint(_from_the_top(name)[:-1]):
            place, draft = old.path(name), new.path(name) if name in new.statuses else None
            if name in with_leftovers and name in old_folders:
                message = (
                    f"{tilde(place)} would become a file, and holds what stays, such as a .env or a .git."
                )
                raise SkilldError("not-replaceable", place, message, "Move that folder away first.")
            yield replacing(place, draft) if os.path.lexists(place) else Step(place, None, draft)


def _from_the_top(name: str) -> list[str]:
    """Return each folder on the way to an entry of a skill, and then the entry."""
    return [path[1:] for path in path_and_parents(f"/{name}")][::-1]


def _changing(
    context: LibraryContext,
    source: Source,
    draft: str,
    steps: Sequence[Step],
    files: SkillFiles,
    diff: Sequence[str],
) -> Operation:
    """Return the operation that gives a skill these files. `draft` is a folder with its new SKILL.md."""
    fault = unreadable_frontmatter(read_file(f"{draft}/{SKILL_FILE}"))
    if fault and not unreadable_frontmatter(read_file(source.file)):
        message = f"{source.label} was not changed, as {fault}."
        raise SkilldError("bad-frontmatter", source.name, message, "Fix the draft.")
    gained = gains(files_in(source.path), files, context.mask)
    proposal = Operation(
        command=f"edit {source.name}",
        steps=tuple(steps),
        lines=(f"Change {source.label}.", *gain_lines(gained, context.verbose)),
        gains=tuple((source.name, each) for each in gained),
        diff=tuple(diff),
        notes=lint_draft(context, source.name, source.path, {source.real: draft}),
        names=(source.name,),
    )
    return screened(context, proposal)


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
