"""The skills that travel with a project: where they lie, and the links that go with them."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.base.git.commands import ignored_paths, top_of
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import (
    LOCK_FILE,
    PROJECT_SKILLS,
    absolute,
    home,
    read_link,
    real_path,
    tilde,
    within,
    within_any,
)
from skilld.base.problems import InputError, Remedy, SkilldError
from skilld.config import Root
from skilld.config.policy import Policy, read_policy
from skilld.skills import SKILL_FILE, Source, is_plain
from skilld.skills.readings import Reader
from skilld.skills.scan import RootScan, scan_root

_FILE_URL = "file://"
PROJECT_LINKS = ".claude/skills"
OWN_FOLDERS = {"claude": PROJECT_LINKS, "codex": ".codex/skills", "gemini": ".gemini/skills"}  # by agent
PROJECT_POLICY = f"{PROJECT_SKILLS}/skilld.policy.json"


def project_top(folder: str) -> str:
    """Return the top of the checkout that holds the folder, or else the folder. Raise if it is no project."""
    if not os.path.isdir(folder):
        raise SkilldError("bad-project", folder, f"{tilde(folder)} is not a folder.", "Name one that exists.")
    top = real_path(top_of(folder) or folder)
    if within(real_path(home()), top):  # a home can be a checkout of dotfiles
        top = real_path(folder)
    if within(real_path(home()), top):
        message = f"{tilde(top)} is no project: the skills folders of the home serve every project."
        raise SkilldError("bad-project", top, message, "Run it in a project's folder.")
    for relative in (PROJECT_SKILLS, PROJECT_LINKS):
        if not within(real_path(f"{top}/{relative}"), top):
            message = f"{tilde(top)}/{relative} leads out of the project."
            raise SkilldError("bad-project", top, message, "Replace that symlink with a real folder.")
    return top


def remedy_in_project(name: str) -> Remedy | None:
    """Return the remedy for a name that the library lacks, if the current folder's project has that skill."""
    with suppress(SkilldError, OSError):  # the current folder may be no project, or be gone
        folder = f"{Project(project_top(absolute('.'))).skills}/{name}"
        if is_plain(name) and os.path.isfile(f"{folder}/{SKILL_FILE}"):
            commands = "With --project, `list`, `outdated`, `update` and `delete` work on it."
            return Remedy(f"This project has its own, at {tilde(folder)}.", commands)
    return None


class Project(NamedTuple):
    """A folder, usually a checkout, whose own skills a library command works on."""

    top: str  # a real path
    private_links: frozenset[str] = frozenset()  # skilld's links in it, which give way to its own skills

    @property
    def skills(self) -> str:
        return real_path(f"{self.top}/{PROJECT_SKILLS}")

    @property
    def links(self) -> str:
        return real_path(f"{self.top}/{PROJECT_LINKS}")

    @property
    def lock_file(self) -> str:
        return f"{self.skills}/{LOCK_FILE}"

    @property
    def own_folders(self) -> dict[str, str]:
        """The real folders in which one agent looks for skills beside the skills folder, by that agent."""
        reals = {agent: real_path(f"{self.top}/{folder}") for agent, folder in OWN_FOLDERS.items()}
        return {
            agent: real for agent, real in reals.items() if real != self.skills and within(real, self.top)
        }

    def shown(self, path: str) -> str:
        return os.path.relpath(path, self.top)

    def policy(self) -> Policy:
        """Read what the team has dismissed. Raise if that file is not valid."""
        try:
            return read_policy(f"{self.top}/{PROJECT_POLICY}") or Policy()
        except InputError as failure:
            failure.problem = failure.problem._replace(remedy=Remedy("Fix it, or restore it from git."))
            raise

    def scan(self, mounts: RemoteMounts, everywhere: bool) -> list[RootScan]:
        """Find the skills in the skills folder, and with `everywhere` also those in the agents' own."""
        reader, scans, seen = Reader({}, 0), [], set[str]()
        folders = {"project": self.skills, **(self.own_folders if everywhere else {})}

        def is_only_a_link(root: Root, real: str, name: str) -> bool:
            leads_to = real_path(path := f"{real}/{name}")
            others = (each for each in folders.values() if each != root.path)
            return path in self.private_links or (not root.managed and within_any(leads_to, set(others)))

        for name, path in folders.items():
            root = Root(name, path, managed=name == "project", shared=True, optional=True, history=False)
            scan = scan_root(root, reader, is_only_a_link, mounts)
            scans.append(scan._replace(sources=tuple(each for each in scan.sources if each.real not in seen)))
            seen.update(each.real for each in scan.sources)
        return scans

    def out_of_place(self, sources: Iterable[Source]) -> list[Source]:
        """Return those of the project's skills that do not lie directly in the skills folder."""
        own = (each for each in sources if within(each.real, self.top) and each.path != each.root.path)
        return [each for each in own if os.path.dirname(each.path) != self.skills]

    def personal(self, sources: Collection[Source]) -> list[Source]:
        """Return the skills that git ignores, and that so are one user's own."""
        ignored = set(ignored_paths(self.top, [each.path for each in sources]) or ())
        return [each for each in sources if each.path in ignored]

    def skill_folders(self, sources: Iterable[Source]) -> list[str]:
        """Return the folders of those sources that lie directly in the skills folder, as agents expect."""
        return [os.path.basename(each.path) for each in sources if os.path.dirname(each.path) == self.skills]

    def has_right_link(self, folder: str) -> bool:
        """Tell whether Claude Code reaches this skill in every clone. Both folders may be the same one."""
        place, skill = f"{self.links}/{folder}", f"{self.skills}/{folder}"
        text = read_link(place) or ""
        leads_there = os.path.normpath(f"{self.links}/{text}") == skill or real_path(place) == real_path(
            skill
        )
        return self.links == self.skills or (
            leads_there and not text.startswith("/") and place not in self.private_links
        )

    def ignored_by_git(self, files: Sequence[str] = ()) -> list[str]:
        """Return what git would leave out of a commit: each of the two folders, or else these files."""
        probes = [f"{folder}/any-skill" for folder in dict.fromkeys((self.skills, self.links))]
        folders = [os.path.dirname(path) for path in ignored_paths(self.top, probes) or ()]
        return [os.path.relpath(path, self.top) for path in folders or ignored_paths(self.top, files) or ()]

    def is_elsewhere(self, source: str) -> bool:
        """Tell whether an origin's source is a path outside the project that this machine does not have."""
        path = os.path.expanduser(source.removeprefix(_FILE_URL))
        return path.startswith("/") and not (os.path.lexists(path) or within(path, self.top))

    def portable(self, source: str) -> str:
        """Return an origin's source for the lock file, in which a path must hold in every clone."""
        if source.startswith(_FILE_URL):  # which must not give away the home's path either
            return _FILE_URL + tilde(source.removeprefix(_FILE_URL))
        real = real_path(os.path.expanduser(source)) if source.startswith(("/", "~/")) else ""
        return f"./{os.path.relpath(real, self.top)}" if within(real, self.top) else tilde(source)

    def local(self, source: str) -> str:
        """Return what `portable` has written, as it is on this machine."""
        if source.startswith(_FILE_URL):
            return _FILE_URL + os.path.expanduser(source.removeprefix(_FILE_URL))
        return tilde(os.path.normpath(f"{self.top}/{source}")) if source.startswith("./") else source
