"""Works out the plan: the changes that would make the folders match the layout. It never reads the disk.

`_FolderPlanner` is the ownership table of docs/reference/guarantees.md as code.
"""

from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from skilld.base.paths import tilde, within_any
from skilld.base.problems import Problem, Remedy, reason
from skilld.base.requests import Sync
from skilld.config import Mode
from skilld.links import link_problems
from skilld.links.copies import DAMAGED, VANISHED, Content, Copies, Marker, RightCopies
from skilld.links.holds import Holds
from skilld.links.layout import Layout
from skilld.links.ledger import Links
from skilld.links.observe import Observation, OtherLink
from skilld.links.ownership import Ownership, Standing
from skilld.links.routes import Folder, Role
from skilld.skills import Source

_MOVE_AWAY = Remedy("Move it away.")
NO_COPIES = Copies()
_USE_FORCE = Remedy("Point it at that skill", Sync(force=True))
_REPLACE_BY_FORCE = Remedy("Replace it", Sync(force=True))


class Action(StrEnum):
    REMOVED = "removed"
    UPDATED = "updated"
    CREATED = "created"


class Cause(StrEnum):
    """Why a link is changed."""

    WANTED = "wanted"  # a new skill, a new target, or a skill that was switched on
    MISSING = "missing"  # somebody deleted the link
    REDIRECTED = "redirected"  # somebody pointed it elsewhere
    NEW_SOURCE = "new-source"  # another source won the name, or the source moved
    UNWANTED = "unwanted"  # the skill is gone, off or filtered out, or the folder is no longer a target
    DANGLING = "dangling"  # somebody else's link led nowhere
    FORCED = "forced"  # `sync --force` repointed somebody else's link
    SOURCE_CHANGED = "source-changed"  # a file of the source differs from the copy's
    NEW_MODE = "new-mode"  # the folder now gets copies in the place of links, or the reverse


class Change(NamedTuple):
    """A change to one link, or to a copy in its place. For a copy, a link's text is the source's path."""

    action: Action
    folder: Folder
    name: str
    skill: str
    old: str | None  # the link's text before, or None if it is created
    new: str | None  # its text afterwards, or None if it is removed
    cause: Cause
    drift: bool = False
    old_marker: Marker | None = None  # set if it replaces or removes a copy
    new_content: Content | None = None  # set if it makes a copy

    @property
    def mode(self) -> Mode:
        """What it makes, or else what it removes."""
        is_copy = self.new_content if self.new else self.old_marker
        return Mode.COPY if is_copy else Mode.LINK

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
            "mode": self.mode,
        }


class Options(NamedTuple):
    """How one pass is to treat the links that are not simply skilld's to change, and missing skills."""

    force: bool = False  # as with `sync --force`
    prune: bool = True  # whether to remove other people's dangling links
    # The repairs to skip, as something keeps undoing them: link path -> new text, or None for a removal.
    contested: Mapping[str, str | None] = {}
    thorough: bool = False  # whether to look at every file of every skill for new references
    loss_delay: float = 0.0  # seconds for which a skill must be missing before it is reported as lost
    # Asked about a project before something that has vanished from it is made again.
    may_be_going: Callable[[str], bool] = lambda _: False
    right_copies: RightCopies = RightCopies()
    may_unlock: bool = False  # whether others may have the lock while a large copy is written or deleted
    may_leave_to_daemon: bool = False  # the large copies in a folder where another process is writing one


class Plan(NamedTuple):
    """What a pass is to change, and what it must leave. A folder is given by its real path."""

    changes: tuple[Change, ...]
    folders: tuple[Folder, ...]  # to create
    kept: Links  # the ledger if no change is made
    blocked: Mapping[str, Mapping[str, str]]  # folder -> name -> the code of why a wanted link is not made
    contested: tuple[str, ...]  # links that were undone again, and are left alone
    problems: tuple[Problem, ...]
    needs_another_plan: (
        bool  # whether its changes alter what other links mean, so that another plan must follow
    )

    @property
    def blocked_count(self) -> int:
        return sum(map(len, self.blocked.values()))


def diff(
    layout: Layout,
    observations: Iterable[Observation],
    ownership: Ownership,
    holds: Holds,
    options: Options,
    copies: Copies = NO_COPIES,
) -> Plan:
    """Compare each observed folder with the layout, and return the plan for all of them."""
    planners = [
        _FolderPlanner(observation, layout, ownership, holds, options, copies) for observation in observations
    ]
    for planner in planners:
        planner.plan()
    changes = [change for planner in planners for change in planner.changes]
    # A link that leads through a changed link will lead somewhere else afterwards.
    led_through = {path for each in planners for link in each.other_links.values() for path in link.via_links}
    affects_other_links = bool(led_through) and any(change.path in led_through for change in changes)
    return Plan(
        changes=tuple(changes),
        folders=tuple(each.folder for each in planners if each.create_folder),
        kept={each.folder.real: each.kept for each in planners if each.kept},
        blocked={each.folder.real: each.blocked for each in planners},
        contested=tuple(path for each in planners for path in each.contested),
        problems=tuple(problem for each in planners for problem in each.problems),
        needs_another_plan=affects_other_links or any(each.plan_again for each in planners),
    )


class _FolderPlanner:
    """Plans one folder. Each branch of a `_plan_...` method is a row of the table. The first match wins."""

    def __init__(
        self,
        observation: Observation,
        layout: Layout,
        ownership: Ownership,
        holds: Holds,
        options: Options,
        copies: Copies,
    ) -> None:
        self.folder = observation.listing.folder
        self.other_links = observation.other_links
        self._listing = observation.listing
        self._obstacle = observation.obstacle
        self._layout = layout
        self._ownership = ownership
        self._holds = holds
        self._options = options
        self._copies = copies
        self._wanted = layout.links[self.folder.real]
        self._recorded = ownership.ledger.links.get(self.folder.real, {})
        self._is_target = self.folder.role is Role.TARGET or bool(self._wanted)
        self._is_open_target = self._is_target and self.folder.real not in layout.unlinkable
        # This folder's part of the `Plan`.
        self.create_folder = False
        self.plan_again = False
        self.changes: list[Change] = []
        self.kept: dict[str, str] = {}
        self.blocked: dict[str, str] = {}
        self.contested: list[str] = []
        self.problems: list[Problem] = []

    def plan(self) -> None:
        if self._listing.failure or within_any(self.folder.real, self._holds.absent):
            self._leave_folder_alone()
            return
        # Removals come first: where case is ignored, `Deploy` must go before `deploy` can be made.
        for name, link in sorted(self.other_links.items()):
            if name not in self._wanted:
                self._plan_unwanted_link(name, link)
        for name, marker in sorted(self._listing.markers.items()):
            if name not in self._wanted:
                self._plan_unwanted_copy(name, marker)
        texts = self._listing.links
        for name, source in self._wanted.items():
            if texts.get(name) == source.path:  # nearly always, so this case calls nothing else
                self.kept[name] = source.path
                if self.folder.copies:
                    self._add_change(Action.UPDATED, name, source, Cause.NEW_MODE)
            else:
                self._plan_wanted_name(name, source)
        if self.folder.copies_refused and self._wanted:
            self.problems.append(link_problems.copies_in_root(self.folder))
        self.create_folder = self._listing.missing and self._is_open_target
        if self._obstacle and (self.changes or self.create_folder):
            self._cancel_changes(self._obstacle)

    def _plan_wanted_name(self, name: str, source: Source) -> None:
        """Plan for a name that should be a link to the source, and is not exactly that."""
        link = self.other_links.get(name)
        if marker := self._listing.markers.get(name):
            self._plan_copy_with_wanted_name(name, source, marker)
        elif name in self._listing.non_links:
            self._add_conflict(name, source, "a real folder" if self._listing.non_links[name] else "a file")
        elif link is None and name in self._recorded:
            self._add_change(Action.CREATED, name, source, Cause.MISSING, drift=True)
        elif link is None:
            self._add_change(Action.CREATED, name, source, Cause.WANTED)
        else:
            self._plan_link_with_wanted_name(name, source, link)

    def _plan_link_with_wanted_name(self, name: str, source: Source, link: OtherLink) -> None:
        """Plan for a link that has a wanted name, but another text."""
        foreign_link = f"somebody else's link, to {tilde(link.destination)}"
        standing = self._ownership.standing(self.folder, name, link, source, self._holds.paths)
        if standing is Standing.HELD:
            self._keep_in_ledger(name, link.text)
            self.blocked[name] = "root-unavailable"
        elif standing is Standing.EQUIVALENT:
            self.kept[name] = link.text
            if self.folder.copies and not self._ownership.carries_a_source(self.folder, name):
                self._add_change(Action.UPDATED, name, source, Cause.NEW_MODE)
        elif standing is Standing.CARRIER:
            self._add_conflict(name, source, f"a link to {tilde(link.destination)} that a root depends on")
        elif standing is Standing.OURS:
            redirected = name in self._recorded and not self._is_as_skilld_left_it(name, link.text)
            cause = Cause.REDIRECTED if redirected else Cause.NEW_SOURCE
            self._add_change(Action.UPDATED, name, source, cause, drift=redirected)
        elif link.dangling and self.folder.role is Role.LEDGER_ONLY:  # in a project, git may track it
            self._add_conflict(name, source, foreign_link)
        elif link.dangling and not link.way_back:
            self._add_change(Action.UPDATED, name, source, Cause.DANGLING)
        elif self._options.force:
            self._add_change(Action.UPDATED, name, source, Cause.FORCED)
        else:
            self._report_if_hung(name, link)
            self._add_conflict(name, source, foreign_link, remedy=_USE_FORCE)

    def _plan_unwanted_link(self, name: str, link: OtherLink) -> None:
        """Plan for a link whose name is not in the layout."""
        standing = self._ownership.standing(self.folder, name, link, None, self._holds.paths)
        if standing is Standing.HELD:
            self._keep_in_ledger(name, link.text)
        elif standing is Standing.OURS:
            self._add_change(Action.REMOVED, name, None, Cause.UNWANTED)
        elif standing is Standing.OTHERS:
            # In a root, a link that stops being skilld's starts being a source.
            if name in self._recorded and self._ownership.in_root(self.folder.real):
                self.plan_again = True
            self._report_if_hung(name, link)
            if link.dangling and self._is_open_target:
                self._plan_foreign_dangling_link(name, link)

    def _plan_copy_with_wanted_name(self, name: str, source: Source, marker: Marker) -> None:
        """Plan for a copy that has a wanted name, whether the folder gets copies or links."""
        is_ours = self._ownership.owns_copy(self.folder, name, marker)
        if self._is_edited(name):
            self._add_edited(name, marker)
            self.blocked[name] = "copy-edited"
        elif self._is_copy_held(name, marker):
            self._keep_in_ledger(name, marker.source)
            self.blocked[name] = "root-unavailable"
        elif not is_ours and self._options.force:
            self._add_change(Action.UPDATED, name, source, Cause.FORCED)
        elif not is_ours:
            others_copy = f"a copy of {tilde(marker.source)}, which is in no root of this home"
            self._add_conflict(name, source, others_copy, remedy=_REPLACE_BY_FORCE)
        elif not self.folder.copies:
            self._add_change(Action.UPDATED, name, source, Cause.NEW_MODE)
        elif marker.source != source.path:
            redirected = name in self._recorded and not self._is_as_skilld_left_it(name, marker.source)
            cause = Cause.REDIRECTED if redirected else Cause.NEW_SOURCE
            self._add_change(Action.UPDATED, name, source, cause, drift=redirected)
        else:
            self.kept[name] = source.path
            if marker.source_hash != self._copies.contents[source.path].hash:
                self._add_change(Action.UPDATED, name, source, Cause.SOURCE_CHANGED)

    def _plan_unwanted_copy(self, name: str, marker: Marker) -> None:
        """Plan for a copy whose name is not in the layout."""
        is_ours = self._ownership.owns_copy(self.folder, name, marker)
        if is_ours and self._is_edited(name):
            self._add_edited(name, marker)
        elif self._is_copy_held(name, marker):
            self._keep_in_ledger(name, marker.source)
        elif is_ours:
            self._add_change(Action.REMOVED, name, None, Cause.UNWANTED)

    def _is_edited(self, name: str) -> bool:
        return f"{self.folder.real}/{name}" in self._copies.edited

    def _is_copy_held(self, name: str, marker: Marker) -> bool:
        return within_any(marker.source, self._holds.paths) or self.folder.holds(name, marker.source)

    def _add_edited(self, name: str, marker: Marker) -> None:
        self._keep_in_ledger(name, marker.source)
        self.problems.append(
            link_problems.copy_edited(
                self.folder, name, is_damaged=marker == DAMAGED, is_wanted=name in self._wanted
            )
        )

    def _plan_foreign_dangling_link(self, name: str, link: OtherLink) -> None:
        """Plan for somebody else's link in a target, which leads nowhere and has no wanted name."""
        why_kept = self._reason_to_keep_dangling(link)
        if any(map(self._is_in_layout, (*link.via_links, link.real))):
            self.plan_again = True  # it leads to a link that this pass brings back
        elif self._options.force or (self._options.prune and not why_kept):
            self._add_change(Action.REMOVED, name, None, Cause.DANGLING, drift=True)
        elif why_kept:
            self.problems.append(link_problems.dangling(self.folder, name, link.destination, why_kept))

    def _reason_to_keep_dangling(self, link: OtherLink) -> str | None:
        """Return why a dangling link may be needed again, or None if it is safe to remove."""
        in_root = self._ownership.in_root
        if self.folder.in_project or self.folder.role is Role.LEDGER_ONLY:
            return "it is in a project"
        if in_root(self.folder.real) and not in_root(link.destination):
            return "it is in a root"
        if not link.parent_exists and not in_root(link.real):
            return "that may be on a disk that is not mounted, or on another machine"
        return link.way_back

    def _is_as_skilld_left_it(self, name: str, text: str) -> bool:
        return self._ownership.ledger.wrote(self.folder.real, name, text)

    def _is_in_layout(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in self._layout.links.get(folder, ())

    def _leave_folder_alone(self) -> None:
        """Plan nothing for a folder that cannot be read, or that lies where a pass must change nothing."""
        self.kept = dict(self._recorded)
        code = "root-unavailable"
        if self._listing.failure and self._is_target:
            cause = reason(self._listing.failure)
            self.problems.append(link_problems.target_unwritable(self.folder, cause, len(self._wanted)))
            code = "target-unwritable"
        self.blocked = dict.fromkeys(self._wanted, code)

    def _cancel_changes(self, obstacle: str) -> None:
        """Replace the planned changes by a problem, because the folder cannot be written."""
        self.problems.append(link_problems.target_unwritable(self.folder, obstacle, len(self.changes)))
        self.blocked |= {change.name: "target-unwritable" for change in self.changes if change.new}
        self.changes = []
        self.create_folder = False

    def _keep_in_ledger(self, name: str, text: str | None) -> None:
        """Keep what the ledger says about this name, if it says anything. `text` is the link's text now."""
        if text is not None and self._is_as_skilld_left_it(name, text):
            self.kept[name] = text
        elif name in self._recorded:
            self.kept[name] = self._recorded[name]

    def _add_change(
        self, action: Action, name: str, source: Source | None, cause: Cause, drift: bool = False
    ) -> None:
        """Plan a change, unless it is contested or cannot be made. Without a source, it is a removal."""
        marker = self._listing.markers.get(name)
        content = self._copies.contents[source.path] if source and self.folder.copies else None
        change = Change(
            action=action,
            folder=self.folder,
            name=name,
            skill=source.name if source else name,
            old=marker.source if marker else self._listing.links.get(name),
            new=source.path if source else None,
            cause=cause,
            drift=drift,
            old_marker=marker,
            new_content=content,
        )
        self._keep_in_ledger(name, change.old)  # in case the change is not made
        if content and content.failure == VANISHED:
            self.blocked[name] = "pending"
        elif content and content.failure:
            self.blocked[name] = "copy-failed"
            self.problems.append(link_problems.copy_failed(self.folder, name, content.failure))
        elif self._options.contested and _is_contested(change, self._options.contested):
            self.contested.append(change.path)
            self.problems.append(link_problems.contested(self.folder, name))
            if change.new:
                self.blocked[name] = "contested"
        else:
            self.changes.append(change)

    def _add_conflict(self, name: str, source: Source, found: str, remedy: Remedy = _MOVE_AWAY) -> None:
        self.blocked[name] = "conflict"
        drift = name in self._recorded
        self.problems.append(
            link_problems.conflict(self.folder, name, source, found=found, remedy=remedy, drift=drift)
        )

    def _report_if_hung(self, name: str, link: OtherLink) -> None:
        if link.hung_mount:
            self.problems.append(link_problems.unreachable(self.folder, name, link.hung_mount))


def _is_contested(change: Change, contested: Mapping[str, str | None]) -> bool:
    """Tell whether the change repeats a repair that something keeps undoing."""
    is_repair = change.drift or change.action is Action.REMOVED
    return is_repair and change.path in contested and contested[change.path] == change.new
