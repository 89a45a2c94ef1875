"""The inputs of a pass, the library that it reads, and the survey that adds its plan.

`skilld.links.surveying` makes these values. The library commands read a `Library`, and the checks a `Survey`.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self, TypeVar, dataclass_transform

from skilld.agents.model import Environment, Folders
from skilld.base.hanging import RemoteMounts
from skilld.base.homes import OtherHomes
from skilld.base.paths import Places, nearest_of, read_link, real_path, tilde, within, within_any
from skilld.base.problems import Problem, Remedy, SkilldError, UnknownSkillError
from skilld.base.requests import (
    PATH,
    Adopt,
    Command,
    Enable,
    Install,
    ListSkills,
    Resolve,
    Selectors,
    exactly,
)
from skilld.base.text import did_you_mean, join_words
from skilld.config import Config, Root
from skilld.config.machine import Machine, RecordedInputs
from skilld.config.policy import Policy
from skilld.links.contribution import Contribution, Rewrite
from skilld.links.copies import Copies, Hashes
from skilld.links.holds import Holds
from skilld.links.layout import Layout
from skilld.links.needs import Needs
from skilld.links.observe import Listing
from skilld.links.ownership import Ownership
from skilld.links.placement import Placements
from skilld.links.plan import Plan
from skilld.links.routes import Routes
from skilld.skills import Entry, Found, Source, State, is_plain
from skilld.skills.dismissals import with_dismissals
from skilld.skills.lock_file import Origins
from skilld.skills.losses import SKILL_LOST, Loss
from skilld.skills.plugins import Plugins
from skilld.skills.readings import Readings
from skilld.skills.renames import Moves, Trail
from skilld.skills.scan import RootScan
from skilld.skills.selectors import Selectable
from skilld.skills.sources import Sources, effective_or_first

_Skill = TypeVar("_Skill", Found, Loss)


class Inputs(NamedTuple):
    """The settings and the environment that a pass uses."""

    places: Places
    config: Config
    policy: Policy
    environment: Environment
    agents: Mapping[str, Folders]  # those that are served
    recorded: RecordedInputs  # to store with the pass
    other_homes: OtherHomes
    machine: Machine
    warnings: tuple[Problem, ...] = ()  # about this process's environment, so shown but never stored
    fallback_reasons: tuple[Problem, ...] = ()  # why the last good config or policy is used instead
    # Set if the policy file has some choices under names that the skills have not got here yet.
    policy_elsewhere: Policy | None = None

    @property
    def stored_policy(self) -> Policy:
        """The policy as its file has it, or will once a pass has stored the choices that follow a rename."""
        return self.policy_elsewhere or self.policy


@dataclass_transform(frozen_default=True, kw_only_default=True)
class _Value:
    """Has the fields that a subclass lists, as a NamedTuple does. Unlike one, that can be extended."""

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)

    def _replace(self, **changes: object) -> Self:
        """What a property has cached stays behind, as it may rest on a field that changes."""
        kind = type(self)
        cached = {name for name in vars(self) if isinstance(getattr(kind, name, None), cached_property)}
        return kind(**{name: each for name, each in vars(self).items() if name not in cached} | changes)


def _by_name_and_folder(skills: Iterable[_Skill]) -> dict[str, list[_Skill]]:
    by_name: dict[str, list[_Skill]] = {}
    for each in skills:
        for name in {each.name.casefold(), os.path.basename(each.path).casefold()}:
            by_name.setdefault(name, []).append(each)
    return by_name


class Library(_Value):
    """The skills at one moment: those in the roots, where each belongs, and those that are found or lost."""

    inputs: Inputs
    began_ns: int
    mounts: RemoteMounts
    routes: Routes
    listings: Mapping[str, Listing]  # by a folder's real path
    scans: tuple[RootScan, ...]  # in the order of the roots, and then of the shared plugins
    holds: Holds
    sources: Sources  # of the plugins, only the shared ones
    plugins: Plugins
    placements: Placements
    contribution: Contribution
    layout: Layout
    ownership: Ownership
    hashes: Hashes  # of the copies and their sources, as the last pass left them
    foreign: Mapping[str, Sequence[str]]  # by a folder's real path: other people's folders and working links
    found: tuple[Found, ...]
    readings: Readings  # to remember for the next pass
    origins: Origins
    needs: Needs
    skills_folders: frozenset[str]  # where a skill's text can count on the skills, as in `~/.claude/skills`
    moves: Moves  # since the last pass
    losses: tuple[Loss, ...] = ()
    deletions: tuple[Loss, ...] = ()  # recent ones in the other roots, which are losses only if more follow
    trail: Trail | None  # what a pass must store of the skills that have moved or gone

    @property
    def open_losses(self) -> list[Loss]:
        """The losses that the user has not dismissed one by one."""
        return [loss for loss in self.losses if loss.dismissal not in self.inputs.policy.dismissed]

    @property
    def recorded_sources(self) -> list[Source]:
        """The sources whose versions go into the history."""
        if not self.inputs.config.history.enabled:
            return []
        return [source for scan in self.scans if scan.root.history for source in scan.sources]

    @property
    def selectable(self) -> Selectable:
        return Selectable(
            self.sources,
            self.inputs.policy.sets,
            self.origins.installed,
            self.inputs.config.catalogs,
            self.plugins,
        )

    def with_plugins(self) -> Self:
        """Return the library with every plugin's skills among its sources. This is only to be shown."""
        others = [Entry(source, State.PLUGIN) for source in self.plugins.others(self.sources.all)]
        return self._replace(sources=Sources((*self.sources.entries, *others))) if others else self

    def refuse_if_in_plugin(self, *places: str) -> None:
        """Raise if one of these real paths is in a plugin's skill, unless that is a root's skill too."""
        own = {source.real for source in self.sources.all if not source.root.plugin}
        sources = (source for plugin in self.plugins.installed for source in plugin.sources)
        theirs = {source.real: source for source in sources if source.real not in own}
        for place in places:
            if real := nearest_of(place, theirs):
                raise self._in_plugin_error(theirs[real])

    def is_in_replaced_plugin(self, place: str, since: float) -> bool:
        """Tell whether this real path is only a plugin's, which was upgraded or removed after that time."""
        roots = (scan for scan in self.scans if not scan.root.plugin)
        own = (real for scan in roots for real in (scan.real, *(source.real for source in scan.sources)))
        return self.plugins.replaced(place, since) and not within_any(place, {*own, *self.listings})

    def _in_plugin_error(self, source: Source) -> SkilldError:
        state, remedy = (
            "and skilld changes nothing in that",
            Remedy("Make a copy of your own", Install(tilde(source.path))),
        )
        if source.root.plugin not in self.inputs.policy.shared_plugins:
            state, remedy = "which is not shared", Remedy("Share it", Enable((source.root.name,)), remedy)
        message = f"{source.name} belongs to the plugin {source.root.plugin}, {state}."
        return SkilldError("in-plugin", source.name, message, remedy)

    def with_dismissals(self, problems: Iterable[Problem]) -> tuple[Problem, ...]:
        """Return the problems, with those marked that the user has dismissed."""
        return with_dismissals(problems, self.inputs.policy, self.sources)

    def off_sentences(self, names: Iterable[str]) -> list[str]:
        """Say which of these skills get no link in the home because of a set or of `hosts`."""
        return self.placements.off_sentences(
            entry.source for name in names for entry in self.sources.called(name)
        )

    def managed_source(self, *names: str) -> Source | None:
        """Return the managed root's source of any of these names."""
        sources = (entry.source for name in names for entry in self.sources.called(name))
        return next((source for source in sources if source.root.managed), None)

    def name_taken_by(self, folder: str, *names: str, root: Root | None = None) -> str | None:
        """Return what keeps a new skill in a root from having this folder and these names, as a path.

        By default that is the managed root. Where it gets links too, skilld's own link is not in the way.
        """
        scan = next(scan for scan in self.scans if root in (None, scan.root))
        sources = (entry.source for name in (folder, *names) for entry in self.sources.called(name))
        if source := next((source for source in sources if source.root == scan.root), None):
            return source.path
        path = f"{scan.root.path}/{folder}"
        if scan.hangs or not os.path.lexists(path):
            return None
        linked = [entry.source for entry in self.sources.called(folder)]
        linked += filter(None, [self.layout.links.get(scan.real, {}).get(folder)])
        return None if read_link(path) in [source.path for source in linked] else path

    def root_called(self, name: str) -> Root:
        """Return the root with this name. Raise if there is none."""
        roots = {root.name: root for root in self.inputs.config.roots}
        if name not in roots:
            remedy = did_you_mean(name, roots, f"The roots are {join_words(roots)}.")
            raise SkilldError("unknown-root", name, f"No root is called {name}.", remedy)
        return roots[name]

    def leftover_copies(self, among: Iterable[Found] | None = None) -> dict[Found, Source]:
        """Return the found skills that are real folders with a library skill's name, each with that skill."""
        copies = {}
        for each in self.found if among is None else among:
            entries = self.sources.called(each.name)
            if all(entry.source.root.plugin for entry in entries) or os.path.islink(each.path):
                continue
            source = effective_or_first(entries)
            # In a checkout, it is that project's own skill.
            in_project = self.routes.folders[real_path(os.path.dirname(each.path))].in_project
            if not (in_project or within(source.real, real_path(each.path))):
                copies[each] = source
        return copies

    @cached_property
    def edited_copies(self) -> list[str]:
        """The path of each copy that skilld made and somebody has edited."""
        from skilld.links.copies.hashing import Hasher  # most commands save importing hashlib

        hasher = Hasher(self.hashes)
        return [
            f"{listing.folder.path}/{name}"
            for real, listing in self.listings.items()
            for name, marker in sorted(listing.markers.items())
            if name in self.layout.links[real] or self.ownership.owns_copy(listing.folder, name, marker)
            if not (within_any(real, self.holds.absent) or hasher.matches(f"{real}/{name}", marker))
        ]

    def can_adopt(self, name: str, path: str) -> bool:
        """Tell whether the managed root has room for the skill of this name that lies at this path."""
        return self.name_taken_by(managed_folder_name(name, path), name) is None

    def adoptable(self) -> list[Found]:
        """Return the found skills whose names are free in the managed root."""
        return [each for each in self.found if self.can_adopt(each.name, each.path)]

    def leftover_copies_of(self, source: Source) -> list[Found]:
        """Return the leftover copies of the skills that have this one's name."""
        namesakes = (entry.source for entry in self.sources.called(source.name))
        names = dict.fromkeys(name for each in namesakes for name in (each.name, each.link))
        copies = self.leftover_copies(found for name in names for found in self.found_called(name))
        return [each for each, of in copies.items() if of.is_called(source.name)]

    def found_called(self, name: str) -> list[Found]:
        """Return the found skills that have this name, or a folder of this name."""
        return list(self._found_by_name.get(name.casefold(), ()))

    def lost_called(self, name: str) -> list[Loss]:
        """Return the lost skills that had this name, or a folder of this name."""
        return list(self._lost_by_name.get(name.casefold(), ()))

    @cached_property
    def _found_by_name(self) -> dict[str, list[Found]]:
        return _by_name_and_folder(self.found)

    @cached_property
    def _lost_by_name(self) -> dict[str, list[Loss]]:
        return _by_name_and_folder(self.losses)

    def selecting_loss(self, loss: Loss) -> Selectors:
        """Return the selector that means this lost skill, and no other one of its name."""
        has_namesake = self.sources.called(loss.name) or len(self.lost_called(loss.name)) > 1
        return (PATH + tilde(loss.path),) if has_namesake else exactly(loss.name)

    def loss_remedy(self, loss: Loss) -> Remedy:
        return loss.remedy(self.selecting_loss(loss))

    def refuse_if_lost(self, *paths: str) -> None:
        """Raise if a skill was lost at one of these paths, so that no command passes over that."""
        if loss := next((loss for loss in self.losses if loss.path in paths), None):
            raise SkilldError(SKILL_LOST, loss.path, loss.message, self.loss_remedy(loss))

    def unknown_skill_error(self, name: str) -> SkilldError:
        """Return the error for a name that no readable source has."""
        if lost := self.lost_called(name):
            return SkilldError(SKILL_LOST, lost[0].path, lost[0].message, self.loss_remedy(lost[0]))
        if found := self.found_called(name):
            message = f"{name} is not in your library: somebody else put it at {tilde(found[0].path)}."
            remedy = (
                Remedy("Adopt it first", Adopt(exactly(found[0].name)))
                if self.can_adopt(found[0].name, found[0].path)
                else "Something in your library has that name. Rename one of the two, and adopt it."
            )
            return SkilldError("not-in-a-root", name, message, remedy)
        if held := next((source for source in self.holds.sources if source.is_called(name)), None):
            message = f"{name} is at {tilde(held.path)}, which cannot be read just now."
            return SkilldError("root-unavailable", name, message, Remedy("See why", Command("status")))
        if in_plugins := self.with_plugins().sources.called(name):
            return self._in_plugin_error(in_plugins[0].source)
        for path in self.edited_copies:
            if os.path.basename(path).casefold() == name.casefold():
                message = f"{name} is in no root any more, but an edited copy of it is at {tilde(path)}."
                remedy = Remedy("Keep it or trash it", Resolve(exactly(name)))
                return SkilldError("not-in-a-root", name, message, remedy)
        names = [*(entry.source.name for entry in self.sources.entries), *(each.name for each in self.found)]
        remedy = did_you_mean(name, names, Remedy("See the names", ListSkills()))
        return UnknownSkillError("unknown-skill", name, f"No skill is called {name}.", remedy)


class Survey(Library):
    """The library, and the plan that would make the targets right."""

    copies: Copies
    plan: Plan
    rewrites: tuple[Rewrite, ...]  # every change to a file
    problems: tuple[Problem, ...] = ()

    @property
    def pending(self) -> list[str]:
        """The path of each link and file that is not as it should be, and that `sync` would change."""
        links = [change.path for change in self.plan.changes]
        return [*links, *self.plan.contested, *(change.path for change in self.rewrites)]

    @property
    def is_settled(self) -> bool:
        """Whether another survey can differ from this one only if a file or a folder changes.

        A folder can become readable without that, and a `stat` call on a network mount can hang.
        """
        is_unread = any(scan.unread or (scan.failure and not scan.missing) for scan in self.scans)
        is_unread |= any(listing.failure for listing in self.listings.values())
        return not (self.pending or self.losses or self.holds.paths or is_unread or self.mounts.any_reached)


def managed_folder_name(name: str, path: str) -> str:
    """Return the folder that an adopted skill gets: its name, or its old folder's if the name will not do."""
    return name if is_plain(name) else os.path.basename(path)
