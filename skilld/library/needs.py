"""Adds what fetched skills need from their source: other skills and shared files, or why they cannot come."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from skilld.base.addresses import without_credentials
from skilld.base.paths import path_and_parents, real_path, within
from skilld.base.problems import SkilldError, attempt
from skilld.base.requests import Install, Update
from skilld.base.text import decode, some_of
from skilld.checks.lint.rules import FIXED_PATH
from skilld.library import installing
from skilld.library.fetching.choosing import Choice
from skilld.library.fetching.fetcher import Fetcher, OpenedFolder
from skilld.library.fetching.offers import Offer, describe, identify, is_skill_folder, skill_folders
from skilld.library.fetching.tree import ArchiveTree, FolderTree, Node, NodeKind, UpstreamTree, join, lies_in
from skilld.library.shared_files import (
    MOST_SHARED_FILES,
    NO_ROOM,
    PRIVATE,
    SharedFiles,
    lack_sentences,
    room_for,
)
from skilld.operations.drafts import lint_draft, will_exist
from skilld.operations.operation import Operation, combine, failed_part, text_part
from skilld.skills import SKILL_FILE
from skilld.skills.lock_file import LIBRARY, Origin
from skilld.skills.private_files import is_environment_file, private_files
from skilld.skills.references import Reference, Weight
from skilld.skills.tree import PACKAGE_FOLDERS, read_tree

_MOST_FILE_BYTES = 16 << 20


def with_fetched_needs(
    fetcher: Fetcher, request: Install | Update, operation: Operation, asked_for: Iterable[Origin]
) -> Operation:
    """Add what the operation's skills need, and what those do that were asked for and stay as they are."""
    gatherer = _Gatherer(fetcher, request, operation)
    gatherer.gather(
        asked_for, [(folder, each.origin) for folder, each in operation.lock_file_entries if each]
    )
    gatherer.shared.release([folder for folder, each in operation.lock_file_entries if each is None])
    more = combine("", [*gatherer.parts, gatherer.shared.operation()])
    whole = combine(operation.command, [operation, more])
    # Lint saw each skill before its needs had come, and knows nothing of their source.
    notes = [note for note in whole.notes if (note.skill, note.target) not in gatherer.settled]
    noted = {note.skill for note in notes if note.rule == FIXED_PATH}
    drafts = whole.drafts
    for name, place in gatherer.assuming.items() if more.names else ():
        if name not in noted and place in drafts:
            notes += (
                each for each in lint_draft(fetcher.context, name, place, drafts) if each.rule == FIXED_PATH
            )
    return whole._replace(notes=tuple(notes))


def _key(origin: Origin) -> tuple[str, str]:
    return without_credentials(origin.source), origin.path


class _Gatherer:
    """Follows the references of fetched skills in their sources. A skill is given by its folder's name."""

    def __init__(self, fetcher: Fetcher, request: Install | Update, operation: Operation) -> None:
        self._fetcher, self._context = fetcher, fetcher.context
        self._is_install = isinstance(request, Install) and request.source is not None
        self._brings_files = not (isinstance(request, Install) and request.no_deps)
        # A lock file lists every skill that is wanted.
        self._brings_skills = self._brings_files and (self._is_install or isinstance(request, Update))
        self._drafts = operation.drafts
        origins = self._context.library.origins
        entries = (
            *((each, origins.installed[each]) for each in origins.sources),
            *operation.lock_file_entries,
        )
        self._folders = {_key(entry.origin): folder for folder, entry in entries if entry}
        self._fetched: dict[tuple[UpstreamTree, str], tuple[str, list[str]]] = {}
        self._related: list[tuple[str, Reference, str, Origin, str]] = []
        self.shared = SharedFiles(self._context)
        self.assuming: dict[str, str] = {}  # the place of each skill that has a fixed path, by its name
        self.parts: list[Operation] = []
        self.settled: set[tuple[str, str]] = set()  # a skill's name, and a path that is brought or explained

    def gather(self, asked_for: Iterable[Origin], arriving: Iterable[tuple[str, Origin]]) -> None:
        # An origin as it was typed may have a credential, which the lock file's lacks.
        typed = {folder: each for each in asked_for if (folder := self._folders.get(_key(each)))}
        waiting = list({**dict(arriving), **typed}.items())
        for folder, origin in waiting:
            source = self._context.library.origins.sources.get(folder)
            place = self._context.real_place(source) if source else self._context.in_destination(folder)
            content = self._drafts.get(place, place)
            if origin.kind == LIBRARY or not os.path.isdir(content):
                continue
            if not (references := read_tree(content).references()):
                continue
            if isinstance(opened := attempt(partial(self._fetcher.open, origin)), SkilldError):
                continue  # the command has reported such a source already
            # What a skill did without before, it does without after an update.
            before = read_tree(source.real).references() if source and not self._is_install else ()
            name = source.name if source else identify(content, folder)[0]
            if any(each.assumes for each in references):
                self.assuming[name] = place
            waiting += self._follow(name, place, opened, references, {each.path for each in before})
        self._name_further_reading()

    def _name_further_reading(self) -> None:
        absent: dict[str, set[str]] = {}
        for name, reference, place, origin, rest in self._related:
            if _key(origin) in self._folders:
                if self._why_skill_is_missed(reference, place, origin, rest):
                    continue  # lint names that link
            elif not will_exist(reference.target(place), self._drafts):
                absent.setdefault(name, set()).add(os.path.basename(origin.path))
            self.settled.add((name, reference.path))
        for name, others in absent.items():
            self.parts.append(
                text_part(f"{name} names {some_of(sorted(others))} as further reading, which does not come.")
            )

    def _follow(
        self,
        name: str,
        place: str,
        opened: OpenedFolder,
        references: Sequence[Reference],
        old: Collection[str],
    ) -> Iterator[tuple[str, Origin]]:
        """Bring what one skill needs, and say what it will lack. Yield the skills that come with it."""
        lacks, tried = [], set()
        for reference in references:
            path, target = reference.target(opened.folder or "."), reference.target(place)
            is_new, cause = reference.path not in old, None
            if path.startswith("../"):
                if reference.weight is not Weight.NEEDED or will_exist(target, self._drafts):
                    continue
                cause = "that lies outside the source that you named"
            elif within(target, place) or not _find(opened.tree, path):
                continue
            elif other := _skill_around(opened, real := opened.tree.resolve(path).path):
                origin, rest = opened.origin._replace(path=other), real.removeprefix(other)
                if reference.weight is Weight.RELATED:
                    self._related += [(name, reference, place, origin, rest)] if is_new else []
                    continue
                if (
                    self._brings_skills
                    and is_new
                    and _key(origin) not in self._folders
                    and other not in tried
                ):
                    tried.add(other)
                    yield from self._bring_skill(name, reference, opened.tree, origin)
                cause = self._why_skill_is_missed(reference, place, origin, rest)
            elif reference.is_relative and reference.weight is not Weight.RELATED:
                result = attempt(partial(self._bring_files, os.path.basename(place), opened, path, target))
                cause = (
                    f"fetching failed: {result.problem.message.rstrip('.')}"
                    if isinstance(result, SkilldError)
                    else result
                )
            else:
                continue
            self.settled.add((name, reference.path))
            if cause and is_new:
                lacks.append((cause, reference))
        self.parts.append(Operation(warnings=lack_sentences(name, lacks)))

    def _why_skill_is_missed(self, reference: Reference, place: str, origin: Origin, rest: str) -> str | None:
        """Make a path lead to `rest` in another skill. Return why that cannot be, as a clause."""
        target = reference.target(place)
        if folder := self._folders.get(_key(origin)):
            if not reference.is_relative or target == self._context.in_destination(folder) + rest:
                return None
            if room_for(self._context, target) in self._drafts:
                return "another skill has that folder here"
            return self.shared.link(target.removesuffix(rest), folder, origin, os.path.basename(place))
        is_in_library = not reference.is_relative and self._context.sources.called(reference.sibling)
        if is_in_library or will_exist(target, self._drafts):
            return None
        return "that skill is not installed beside it"

    def _bring_skill(
        self, name: str, reference: Reference, tree: UpstreamTree, origin: Origin
    ) -> Iterator[tuple[str, Origin]]:
        folder = os.path.basename(origin.path)
        [offer] = describe(tree, [Offer(folder, folder, origin)])
        part = attempt(partial(installing.install, self._fetcher, Choice([offer], (), ())))
        places = [] if isinstance(part, SkilldError) else [step.place for step in part.steps]
        is_taken = any(each in self._drafts or self.shared.has(each) for each in places)
        if is_taken or self._context.sources.called(offer.name):
            warning = f"{name} needs {offer.name} ({reference.place}), but something else here has that name."
            self.parts.append(Operation(warnings=(warning,)))
            return
        if isinstance(part, SkilldError):
            self.parts.append(failed_part(offer.name, part))
            return
        hint = (
            " To leave it out, add --no-deps."
            if self._is_install and not any(each.names for each in self.parts)
            else ""
        )
        self.parts += (text_part(reference.comes_too(name, offer.name) + hint), part)
        self._drafts |= part.drafts
        for key, _ in part.lock_file_entries:
            self._folders[_key(origin)] = key
            yield key, origin

    def _bring_files(self, folder: str, opened: OpenedFolder, path: str, target: str) -> str | None:
        """Bring a file or a folder, and the files that those use. Return why that cannot be, as a clause."""
        tree, top = opened.tree, room_for(self._context, target)
        if not self._brings_files:
            return None if os.path.exists(target) else "--no-deps leaves that out"
        if not top or os.path.basename(path) == SKILL_FILE:
            return NO_ROOM
        is_folder = (node := tree.find(path)) and node.kind is not NodeKind.FILE
        if is_folder and (lies_in(opened.folder, path) or skill_folders(tree, path)):
            return "that is a folder of skills"
        if top in self._drafts:
            return f"a skill is called {os.path.basename(top)} too"
        if not (is_folder or _is_file(tree, path)):
            return "that is a hidden file"
        wave, seen, causes = _files_in(tree, path) if is_folder else [path], set[str](), list[str]()
        while wave:
            seen.update(wave)
            if len(seen) > MOST_SHARED_FILES:
                return f"that takes more than {MOST_SHARED_FILES} files"
            private = self._private(opened, wave)
            causes += (PRIVATE for each in private if lies_in(each, path))
            wave = [each for each in wave if each not in private]
            self._fetch(tree, wave)
            used: set[str] = set()
            for each in wave:
                draft, more = self._fetched[tree, each]
                landing = os.path.normpath(f"{target}/{os.path.relpath(f'/{each}', f'/{path}')}")
                if (top := room_for(self._context, landing)) in self._drafts:
                    continue
                cause = self.shared.add(landing, draft, opened.origin._replace(path=each), folder)
                causes += [cause] if cause and lies_in(each, path) else []
                # A lone document, such as a README, names the whole repository.
                used.update(() if cause or (landing == top and each.endswith(".md")) else more)
            wave = sorted(
                each
                for each in used - seen
                if not (lies_in(each, opened.folder) or _skill_around(opened, each))
            )
        return causes[0] if causes else None

    def _private(self, opened: OpenedFolder, paths: Iterable[str]) -> set[str]:
        """Return those files of a source on this machine that must not go where the skill is shared."""
        context, tree = self._context, opened.tree
        if opened.origin.is_remote or not context.shared.around(context.in_destination("")):
            return set()
        if isinstance(tree, FolderTree):
            originals = {each: real_path(tree.path(each)) for each in paths}
            return private_files(real_path(tree.path(opened.folder)), originals)
        return set(filter(is_environment_file, paths)) if isinstance(tree, ArchiveTree) else set()

    def _fetch(self, tree: UpstreamTree, paths: Iterable[str]) -> None:
        """Write these files to scratch, with one request, and note which other files each of them uses."""
        nodes = {
            each: node for each in paths if (tree, each) not in self._fetched and (node := tree.find(each))
        }
        for (path, node), content in zip(nodes.items(), tree.open_files([*nodes.values()]), strict=True):
            if len(data := content.read(_MOST_FILE_BYTES + 1)) > _MOST_FILE_BYTES:
                message = f"{path} holds more than {_MOST_FILE_BYTES >> 20} MiB."
                raise SkilldError("unsafe-source", path, message, "Tell its author.")
            draft = self._context.new_file(data, node.mode & 0o755 | 0o600)
            self._fetched[tree, path] = draft, [] if b"\0" in data else _used_by(tree, path, decode(data))


def _skill_around(opened: OpenedFolder, path: str) -> str | None:
    """Return the other skill of the source in which this path lies."""
    folders = [each[1:] for each in path_and_parents(f"/{path}") if not lies_in(opened.folder, each[1:])]
    return next((each for each in reversed(folders) if is_skill_folder(opened.tree, each)), None)


def _find(tree: UpstreamTree, path: str) -> Node | None:
    """Look for a path from a skill's text, which may be too long for a disk, or not be readable."""
    with suppress(OSError):
        return tree.find(path)
    return None


def _is_file(tree: UpstreamTree, path: str) -> bool:
    """Tell whether the source has such a file to share. A hidden one, such as `.env`, is never taken."""
    is_shareable = not os.path.basename(path).startswith((".", SKILL_FILE))
    return is_shareable and (node := _find(tree, path)) is not None and node.kind is NodeKind.FILE


def _files_in(tree: UpstreamTree, folder: str) -> list[str]:
    folders, files = [folder], list[str]()
    for each in folders:
        for name, node in tree.children(each).items() if len(files) <= MOST_SHARED_FILES else ():
            if node.kind is NodeKind.FOLDER and name not in PACKAGE_FOLDERS and not name.startswith("."):
                folders.append(join(each, name))
            elif _is_file(tree, join(each, name)):
                files.append(join(each, name))
    return files


def _used_by(tree: UpstreamTree, path: str, text: str) -> list[str]:
    """Return the files that a shared file names. A script may import any neighbour by a word of its own."""
    folder = os.path.dirname(path)
    words = set(re.findall(r"[\w.@+/-]+", text))
    named = {os.path.normpath(join(folder, word.lstrip("/").rstrip("."))) for word in words if "." in word}
    if not path.endswith(".md"):
        stems = {part for word in words for part in re.split("[./]", word)} | {"__init__", "package"}
        near = _files_in(tree, folder) if folder else []
        named.update(each for each in near if os.path.basename(each).partition(".")[0] in stems)
    return [each for each in named if _is_file(tree, each)]
