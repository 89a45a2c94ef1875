"""The plan: the difference between the layout and the disk. This is the ownership table as code."""

from collections.abc import Container, Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from skilld.catalog import Source
from skilld.problems import Problem, error, reason, warning
from skilld.reconcile.holds import Holds
from skilld.reconcile.layout import Layout, readers_of
from skilld.reconcile.ledger import Links
from skilld.reconcile.observe import Observation, OtherLink
from skilld.reconcile.ownership import Ownership
from skilld.reconcile.routes import Folder, Role
from skilld.system.hanging import HUNG_REMEDY
from skilld.system.paths import tilde, within_any
from skilld.text import plural, quote

MOVE_AWAY = "Move it away."


class Action(StrEnum):
    REMOVED = "removed"
    UPDATED = "updated"
    CREATED = "created"


class Cause(StrEnum):
    WANTED = "wanted"  # a new skill, a new target, or a skill that was switched on
    MISSING = "missing"  # somebody deleted the link
    REDIRECTED = "redirected"  # somebody pointed it elsewhere
    NEW_SOURCE = "new-source"  # another source won the name, or the source moved
    UNWANTED = "unwanted"
    DANGLING = "dangling"
    FORCED = "forced"


class Change(NamedTuple):
    action: Action
    folder: Folder
    name: str
    skill: str
    old: str | None
    new: str | None
    cause: Cause
    drift: bool = False

    @property
    def path(self) -> str:
        return f"{self.folder.real}/{self.name}"

    def to_json(self) -> dict[str, object]:
        return {
            "skill": self.skill,
            "target": self.folder.path,
            "link": f"{self.folder.path}/{self.name}",
            "old": self.old,
            "new": self.new,
            "cause": self.cause,
        }


class Options(NamedTuple):
    force: bool = False
    prune: bool = True  # whether to remove other people's dangling links
    contested: Mapping[str, str | None] = {}  # link path -> the text that is no longer insisted on


class Plan(NamedTuple):
    changes: tuple[Change, ...]
    folders: tuple[Folder, ...]  # to create
    kept: Links  # the ledger if no change is made
    blocked: Mapping[str, Mapping[str, str]]  # folder -> name -> why a wanted link is not made
    foreign: Mapping[str, tuple[str, ...]]  # folder -> other people's folders and working links
    contested: tuple[str, ...]  # links that were undone again, and are left alone
    problems: tuple[Problem, ...]
    again: bool  # its changes alter what other links mean, so that one more look is needed

    @property
    def blocked_count(self) -> int:
        return sum(map(len, self.blocked.values()))


def diff(
    layout: Layout, observations: Iterable[Observation], ownership: Ownership, holds: Holds, options: Options
) -> Plan:
    drafts = [_Draft(seen, layout, ownership, holds, options) for seen in observations]
    for draft in drafts:
        draft.decide()
    changes = [change for draft in drafts for change in draft.changes]
    leaned_on = {hop for draft in drafts for stray in draft.strays.values() for hop in stray.via_links}
    return Plan(
        changes=tuple(changes),
        folders=tuple(draft.folder for draft in drafts if draft.create),
        kept={draft.folder.real: draft.kept for draft in drafts if draft.kept},
        blocked={draft.folder.real: draft.blocked for draft in drafts},
        foreign={draft.folder.real: tuple(sorted(draft.foreign)) for draft in drafts},
        contested=tuple(path for draft in drafts for path in draft.contested),
        problems=tuple(problem for draft in drafts for problem in draft.problems),
        again=any(draft.again for draft in drafts)
        or bool(leaned_on and any(change.path in leaned_on for change in changes)),
    )


def unwritable(folder: Folder, cause: str, changes: int) -> Problem:
    waiting = f", so {plural(changes, 'link')} cannot be put right" if changes else ""
    return error(
        "target-unwritable",
        folder.path,
        f"{tilde(folder.path)} cannot be changed ({cause}){waiting}.",
        f"Make it a folder that you can write to, on a disk with room:  ls -ld {quote(tilde(folder.path))}",
    )


class _Draft:
    """The plan for one folder."""

    def __init__(
        self, seen: Observation, layout: Layout, ownership: Ownership, holds: Holds, options: Options
    ):
        self.listing, self.strays, self.obstacle = seen
        self.folder = self.listing.folder
        self.layout = layout
        self.wanted = layout.links[self.folder.real]
        self.ownership = ownership
        self.recorded = ownership.ledger.links.get(self.folder.real, {})
        self.holds = holds
        self.options = options
        self.is_target = self.folder.role is Role.TARGET or bool(self.wanted)
        self.create = False
        self.again = False
        self.changes: list[Change] = []
        self.kept: dict[str, str] = {}
        self.blocked: dict[str, str] = {}
        self.foreign: list[str] = [name for name, is_folder in self.listing.others.items() if is_folder]
        self.contested: list[str] = []
        self.problems: list[Problem] = []

    def decide(self) -> None:
        if self.listing.failure or within_any(self.folder.real, self.holds.absent):
            return self._leave_alone()
        # Removals come first: where case is ignored, `Deploy` must go before `deploy` can come.
        for name, stray in sorted(self.strays.items()):
            if name not in self.wanted:
                self._unwanted(name, stray)
        links = self.listing.links
        for name, source in self.wanted.items():
            if links.get(name) == source.path:
                self.kept[name] = source.path
            else:
                self._wanted(name, source)
        self.create = self.listing.missing and self.is_target and self.folder.real not in self.layout.closed
        if self.obstacle and (self.changes or self.create):
            self.problems.append(unwritable(self.folder, self.obstacle, len(self.changes)))
            self.blocked |= {change.name: "target-unwritable" for change in self.changes if change.new}
            self.changes, self.create = [], False
        return None

    def _leave_alone(self) -> None:
        self.kept = dict(self.recorded)
        code = "root-unavailable"
        if self.listing.failure and self.is_target:
            self.problems.append(unwritable(self.folder, reason(self.listing.failure), len(self.wanted)))
            code = "target-unwritable"
        self.blocked = dict.fromkeys(self.wanted, code)

    def _wanted(self, name: str, source: Source) -> None:
        stray = self.strays.get(name)
        had = name in self.recorded
        if name in self.listing.others:
            self._conflict(name, source, "a real folder" if self.listing.others[name] else "a file")
        elif stray is None:
            self._change(Action.CREATED, name, source, Cause.MISSING if had else Cause.WANTED, drift=had)
        elif self._held(name, stray):
            self.blocked[name] = "root-unavailable"
        elif stray.real == source.real and (
            not stray.via_links or stray.destination in (source.path, source.real)
        ):
            self.kept[name] = stray.text  # spelt another way, as Stow does
        elif self.ownership.carries_a_source(self.folder, name):
            self._conflict(name, source, f"a link to {tilde(stray.destination)} that a root depends on")
        elif self.ownership.owns(self.folder, name, stray) or self._came_along(source, stray):
            moved = had and not self.ownership.ledger.wrote(self.folder.real, name, stray.text)
            self._change(Action.UPDATED, name, source, Cause.REDIRECTED if moved else Cause.NEW_SOURCE, moved)
        elif stray.dangling and self.folder.role is Role.LEDGER_ONLY:  # in a project git may track it
            self._conflict(name, source, f"somebody else's link, to {tilde(stray.destination)}")
        elif stray.dangling:
            self._change(Action.UPDATED, name, source, Cause.DANGLING)
        elif self.options.force:
            self._change(Action.UPDATED, name, source, Cause.FORCED)
        else:
            self._note_foreign(name, stray)
            self._conflict(
                name, source, f"somebody else's link, to {tilde(stray.destination)}", forcible=True
            )

    def _came_along(self, source: Source, stray: OtherLink) -> bool:
        """Whether it leads to the same skill in the checkout that this one was moved or copied from."""
        tail = source.path.removeprefix(source.root.path)
        in_checkout = self.folder.claim and source.root.path in self.folder.claim.checkouts
        if not (in_checkout and stray.text.startswith("/") and stray.text.endswith(tail)):
            return False
        return stray.dangling or self.folder.role is Role.LEDGER_ONLY

    def _unwanted(self, name: str, stray: OtherLink) -> None:
        if self._held(name, stray) or self.ownership.carries_a_source(self.folder, name):
            return
        as_we_left_it = self.ownership.ledger.wrote(self.folder.real, name, stray.text)
        if as_we_left_it or self.ownership.recognises(self.folder, name, stray):
            self._change(Action.REMOVED, name, None, Cause.UNWANTED)
            return
        # In a root, a link that stops being ours starts being a source.
        self.again |= name in self.recorded and self.ownership.in_root(self.folder.real)
        if not stray.dangling:
            self._note_foreign(name, stray)
        elif self.is_target and self.folder.real not in self.layout.closed:
            self._dangling(name, stray)

    def _note_foreign(self, name: str, stray: OtherLink) -> None:
        if not stray.hung_mount:
            self.foreign.append(name)
            return
        path = f"{self.folder.path}/{name}"
        message = (
            f"{tilde(path)} leads into the mount {tilde(stray.hung_mount)}, which does not answer. "
            "An agent that follows this link will hang."
        )
        remedy = f"{HUNG_REMEDY} Or remove the link:  rm {quote(tilde(path))}"
        self.problems.append(warning("unreachable", path, message, remedy))

    def _dangling(self, name: str, stray: OtherLink) -> None:
        if any(_is_laid_out(path, self.layout.links) for path in (*stray.via_links, stray.real)):
            self.again = True  # it leads to a link that this pass brings back
            return
        if self.folder.in_project or self.folder.role is Role.LEDGER_ONLY:
            doubt = "it is in a project"
        elif self.ownership.in_root(self.folder.real) and not self.ownership.in_root(stray.destination):
            doubt = "it is in a root"
        elif not stray.parent_exists and not self.ownership.in_root(stray.real):
            doubt = "that may be on a disk that is not mounted, or on another machine"
        else:
            doubt = ""
        if self.options.force or (self.options.prune and not doubt):
            self._change(Action.REMOVED, name, None, Cause.DANGLING, drift=True)
        elif doubt:
            path = f"{self.folder.path}/{name}"
            message = (
                f"{tilde(path)} points at {tilde(stray.destination)}, which is gone. It stays, as {doubt}."
            )
            self.problems.append(warning("dangling", path, message, "Remove it:  skilld sync --force"))

    def _held(self, name: str, stray: OtherLink) -> bool:
        held = within_any(stray.destination, self.holds.paths) or within_any(stray.real, self.holds.paths)
        if claim := self.folder.claim:
            held |= claim.held and claim.recognises(name, stray.text)
        if held and self.ownership.ledger.owns(self.folder.real, name, stray.text):
            self._keep_record(name, stray.text)
        return held

    def _keep_record(self, name: str, text: str | None) -> None:
        if text is not None and self.ownership.ledger.wrote(self.folder.real, name, text):
            self.kept[name] = text
        elif name in self.recorded:
            self.kept[name] = self.recorded[name]

    def _change(
        self, action: Action, name: str, source: Source | None, cause: Cause, drift: bool = False
    ) -> None:
        old, new = self.listing.links.get(name), source.path if source else None
        change = Change(action, self.folder, name, source.name if source else name, old, new, cause, drift)
        self._keep_record(name, old)
        if (
            self.options.contested
            and self.options.contested.get(change.path, "") == new
            and (drift or not new)
        ):
            self.contested.append(change.path)
            self.problems.append(_contested(change))
            if new:
                self.blocked[name] = "contested"
        else:
            self.changes.append(change)

    def _conflict(self, name: str, source: Source, what: str, forcible: bool = False) -> None:
        path = f"{self.folder.path}/{name}"
        readers = readers_of(self.folder)
        verb = "do" if len(self.folder.readers) > 1 else "does"
        message = f"{tilde(path)} is {what}, so {readers} {verb} not get {source.label}."
        remedy = "Point it at that skill:  skilld sync --force" if forcible else MOVE_AWAY
        self.blocked[name] = "conflict"
        self.problems.append(warning("conflict", path, message, remedy, drift=name in self.recorded))


def _is_laid_out(path: str, links: Mapping[str, Container[str]]) -> bool:
    folder, _, name = path.rpartition("/")
    return name in links.get(folder, ())


def _contested(change: Change) -> Problem:
    path = f"{change.folder.path}/{change.name}"
    return warning(
        "contested",
        path,
        f"Something keeps undoing skilld's change to {tilde(path)}, so the daemon leaves it for a while.",
        "Stop the other tool or script that manages this folder, then:  skilld sync",
        drift=True,
    )
