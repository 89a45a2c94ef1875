"""Pairs the sources that are in the roots now with the skills that the history knows."""

import os
from collections.abc import Sequence

from skilld.catalog import SKILL_FILE, Source
from skilld.catalog.moves import SkillMarks, match_moves
from skilld.history import SkillVersion
from skilld.history.database import History
from skilld.reconcile.survey import Survey
from skilld.system.paths import within, within_any


def pair_with_latest(
    history: History, survey: Survey, sources: Sequence[Source]
) -> tuple[dict[str, SkillVersion], list[SkillVersion]]:
    """Return the last version of each known source by its path, and those of the skills that have no source.

    Skills in a held path are in neither, as nothing is known about them just now.
    """
    latest = [version for version in history.latest() if not within_any(version.path, survey.holds.paths)]
    at_path = {version.path: version for version in latest}  # the newest, if several have been there
    paired = {
        source.path: at_path[source.path]
        for source in sources
        if source.path in at_path and at_path[source.path].name == source.name
    }
    others = {path: version for path, version in at_path.items() if path not in paired}
    new = {
        source.path: SkillMarks(survey.readings[source.path].digest, source.name, source.description)
        for source in sources
        if source.path not in paired
    }
    if new:
        lost = {loss.path for loss in survey.losses}  # the passes have seen that these did not move
        gone = {path: _marks(history, each) for path, each in reversed(others.items()) if path not in lost}
        for old, path in match_moves(gone, new, (each.description for each in paired.values())).items():
            paired[path] = others.pop(old)
        # What is left in an old place is that skill under a new name.
        paired |= {path: others[path] for path in new if path in others and path not in paired}
    paired_ids = {version.id for version in paired.values()}
    return paired, [version for version in latest if version.id not in paired_ids]


def _marks(history: History, version: SkillVersion) -> SkillMarks:
    """Return what to recognise a skill by. One that was gone before this recording must match exactly."""
    entry = history.contents(version).get(SKILL_FILE)
    digest = entry.content if entry else ""
    return SkillMarks(digest) if version.gone else SkillMarks(digest, version.name, version.description)


def is_still_there(survey: Survey, version: SkillVersion) -> bool:
    """Tell whether a skill exists although no recorded source is paired with it.

    Its root may have opted out, or a command may have put it in place, and recorded it, after the survey.
    """
    if version.path in survey.readings:
        return any(
            not root.history and within(version.path, root.path) for root in survey.inputs.config.roots
        )
    return version.at * 1e9 > survey.began_ns and os.path.lexists(f"{version.path}/{SKILL_FILE}")
