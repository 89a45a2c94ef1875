"""The skills that travel with a project: where they lie, and the links that go with them."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.base.git.commands import ignored_paths, top_of
from skilld.base.paths import LOCK_FILE, PROJECT_SKILLS, absolute, home, read_link, real_path, tilde, within
from skilld.base.problems import Remedy, SkilldError
from skilld.journal.steps import Provenance, Step
from skilld.skills import SKILL_FILE, Source, is_plain
from skilld.skills.tree import digest_at

PROJECT_LINKS = ".claude/skills"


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


class LinkChanges(NamedTuple):
    steps: list[Step]
    lines: list[str]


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

    def skill_folders(self, sources: Iterable[Source]) -> list[str]:
        """Return the folders of those sources that lie directly in the skills folder, as agents expect."""
        return [os.path.basename(each.path) for each in sources if os.path.dirname(each.path) == self.skills]

    def link_text(self, folder: str) -> str:
        return os.path.relpath(f"{self.skills}/{folder}", self.links)

    def has_right_link(self, folder: str) -> bool:
        """Tell whether Claude Code reaches this skill in every clone. Both folders may be the same one."""
        text = read_link(f"{self.links}/{folder}") or "/"
        leads_there = os.path.normpath(f"{self.links}/{text}") == f"{self.skills}/{folder}"
        return self.links == self.skills or (leads_there and not text.startswith("/"))

    def link_changes(self, present: Iterable[str], gone: Iterable[str], scratch: str) -> LinkChanges:
        """Return what gives each present folder its link, and removes those of the folders that go."""
        changes = LinkChanges([], [])
        for folder in (folder for folder in present if not self.has_right_link(folder)):
            place = f"{self.links}/{folder}"
            leads_there = real_path(place) == f"{self.skills}/{folder}"
            if os.path.exists(place) and not (leads_there or place in self.private_links):
                changes.lines.append(
                    f"{PROJECT_LINKS}/{folder} is something else, which Claude Code gets instead."
                )
                continue
            os.symlink(self.link_text(folder), f"{scratch}/{folder}")
            expected = digest_at(place) if os.path.lexists(place) else None
            changes.steps.append(
                Step(place, expected, new=f"{scratch}/{folder}", provenance=Provenance.OTHER)
            )
        for folder in gone:
            if self.links != self.skills and self.has_right_link(folder):
                place = f"{self.links}/{folder}"
                changes.steps.append(Step(place, digest_at(place), new=None))
        return changes

    def ignored_by_git(self, files: Sequence[str] = ()) -> list[str]:
        """Return what git would leave out of a commit: each of the two folders, or else these files."""
        probes = [f"{folder}/any-skill" for folder in dict.fromkeys((self.skills, self.links))]
        folders = [os.path.dirname(path) for path in ignored_paths(self.top, probes) or ()]
        return [os.path.relpath(path, self.top) for path in folders or ignored_paths(self.top, files) or ()]

    def portable(self, source: str) -> str:
        """Return an origin's source for the lock file, in which a path must hold in every clone."""
        real = real_path(os.path.expanduser(source)) if source.startswith(("/", "~/")) else ""
        return f"./{os.path.relpath(real, self.top)}" if within(real, self.top) else tilde(source)

    def local(self, source: str) -> str:
        """Return what `portable` has written, as it is on this machine."""
        return tilde(os.path.normpath(f"{self.top}/{source}")) if source.startswith("./") else source
