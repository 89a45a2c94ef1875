"""Passes the steps of a command through the leak gate, where they put something into a shared folder."""

import io
import os
from collections.abc import Collection, Iterable, Mapping
from functools import partial

from skilld.base.git.commands import ignored_paths
from skilld.base.paths import PROJECT_SKILLS, home, path_and_parents, real_path, tilde, within
from skilld.base.problems import Remedy, SkilldError
from skilld.base.trees import join
from skilld.checks.leaks.findings import Finding
from skilld.checks.leaks.gate import LeakError, LeakGate, Opener
from skilld.journal.steps import Provenance, Step
from skilld.links.survey import Library
from skilld.skills.private_files import listed_in_own_gitignore
from skilld.skills.tree import SPECIAL_FILE, SkillTree, identity, open_as_shared, read_tree

# The user cannot edit an earlier version, nor somebody else's source.
_WAY_PAST = "To share it all the same, first add its path to `ignore_paths` under [leaks] in the config."


class SharedFolders:
    """The folders that go to other people: the shared roots, `[leaks] paths`, and each project's skills."""

    def __init__(self, library: Library, more: Iterable[str] = ()) -> None:
        self._shared = {*map(library.mounts.real, library.inputs.config.shared), *more}
        self._private = {scan.real for scan in library.scans} - self._shared
        self._users_own = real_path(f"{home()}/{PROJECT_SKILLS}")
        self._gate = LeakGate(library.inputs)

    def around(self, place: str) -> str | None:
        """Return the shared folder that holds this real path, unless a private root is nearer."""
        for folder in path_and_parents(place):
            if folder in self._private:
                return None
            is_of_project = folder.endswith(f"/{PROJECT_SKILLS}") and folder != self._users_own
            if is_of_project or folder in self._shared:
                return folder
        return None

    def staying_behind(self, step: Step) -> list[str]:
        """Return the entries of a folder that must not go along, as the step shares it for the first time."""
        if step.new is None or step.provenance is not Provenance.OWN or not self.around(step.place):
            return []
        if step.is_sorted_out or os.path.islink(step.new) or not os.path.isdir(step.new):
            return []
        behind = read_tree(step.new).leaving().left_out
        # What has the same name in that place already is the skill's own there, and is only being edited.
        return sorted(set(behind).difference(_entries_at(step.place)))

    def admit(self, step: Step, content: str) -> list[Finding]:
        """Return the findings in what the step puts in its place, and raise for one that stops it.

        `content` is the copy that is about to be put there or, before there is one, the step's own `new`.
        """
        if (top := self.around(step.place)) is None:
            return []
        if os.path.islink(content) and step.provenance is Provenance.OWN:
            _refuse_link_out(top, step, content)
        tree = _as_copied(content, step.without)
        there = _entries_at(step.place)
        files = _changed_files(tree, step, there)
        if step.provenance is Provenance.RETURNING:
            for name in _ignored_there(top, step.place, tree, files):
                del files[name]
        arriving = {join(step.place, name): opener for name, opener in files.items()}
        folders_above = filter(os.path.isdir, path_and_parents(os.path.dirname(step.place)))
        present = {*folders_above, *(join(step.place, name) for name in there)}
        try:
            return self._gate.admit(top, arriving, step.provenance, present)
        except LeakError as refusal:
            if step.provenance is not Provenance.OWN:
                refusal.problem = refusal.problem._replace(remedy=Remedy(_WAY_PAST))
            raise


def _refuse_link_out(top: str, step: Step, link: str) -> None:
    text = os.readlink(link)
    leads_to = os.path.normpath(os.path.join(os.path.dirname(step.place), text))
    if step.relink is not None or text.startswith("/") or not within(leads_to, top):
        message = f"{tilde(step.place)} would be only a link to {tilde(real_path(link))}, which others lack."
        raise SkilldError("leak", step.place, message, "A shared root needs the real folder.")


def _as_copied(content: str, without: Collection[str]) -> SkillTree:
    """List all that a copy holds. Of a `.git` that is only its config, which may have a remote's password."""
    tree = read_tree(content).all_but([".git"]).without(without)
    if any(cause != SPECIAL_FILE for cause in tree.not_kept.values()):
        tree.refuse_if_incomplete()
    configs = (f"{name}/config" for name in tree.left_out if name.endswith(".git") and name not in without)
    statuses = {name: os.lstat(tree.path(name)) for name in configs if os.path.isfile(tree.path(name))}
    return tree._replace(statuses={**tree.statuses, **statuses})


def _entries_at(place: str) -> Mapping[str, os.stat_result]:
    """Return all that really is in a place. What a symlink there leads to has not been shared by that."""
    return read_tree(place).all_but(()).statuses if os.path.lexists(place) else {}


def _changed_files(tree: SkillTree, step: Step, there: Mapping[str, os.stat_result]) -> dict[str, Opener]:
    """Return a way to read each file and link of the tree that the step's place does not have just so."""
    files: dict[str, Opener] = {}
    for name, status in tree.files.items():
        path, old = tree.path(name), there.get(name)
        is_alike = old and (old.st_mode, old.st_size) == (status.st_mode, status.st_size)
        if is_alike and identity(join(step.place, name), status) == identity(path, status):
            continue
        files[name] = partial(open_as_shared, path)
        if (
            step.relink is not None
            and os.path.islink(path)
            and not within(real_path(path), real_path(tree.top))
        ):
            files[name] = partial(io.BytesIO, os.fsencode(real_path(path)))  # the copy gets an absolute link
    return files


def _ignored_there(top: str, place: str, tree: SkillTree, names: Collection[str]) -> set[str]:
    """Return the files that git would ignore in their place, and that therefore go to nobody."""
    start = next(filter(os.path.isdir, path_and_parents(top)))  # a project's first skill makes `top`
    if (
        ignored_paths(start, [os.path.relpath(top, start)]) != []
    ):  # it is shared in some other way than by git
        return set()
    by_path = {join(place, name): name for name in names}
    ignored = {by_path[path] for path in ignored_paths(start, by_path) or ()}
    in_git_folders = {name for name in names if "/.git/" in f"/{name}"}
    return (ignored | in_git_folders | listed_in_own_gitignore(tree.top, tree.files)).intersection(names)
