"""Answers the requests for a skill's history. They work for a skill that is gone, too."""

from skilld.actions.history import VersionReport, read_diff, read_history
from skilld.engine.recording import open_history
from skilld.engine.store import Store
from skilld.history import SkillVersion
from skilld.web.library.markdown import visible_diff
from skilld.web.library.skills import id_of, survey_to_show
from skilld.web.server import Fields


def versions(store: Store, fields: Fields) -> dict[str, object]:
    """Return the versions of the skill that is, or last was, at the place with this id, newest first."""
    survey, skill_id = survey_to_show(store), fields.text("id")
    with open_history(store, survey) as history:
        there = [version for version in history.latest() if id_of(version.path) == skill_id]
    last = max(there, key=lambda version: (not version.gone, version.id), default=None)
    reports = read_history(store, survey, [_label(last)], most=None).versions if last else []
    return {
        "is_on": survey.inputs.config.history.enabled,
        "versions": [_as_json(each) for each in reports if last and each.version.skill == last.skill],
    }


def version(store: Store, fields: Fields) -> dict[str, object]:
    """Return the diff from the version before to this one."""
    _, diff = read_diff(store, survey_to_show(store), [fields.text("name")], fields.number("version"))
    return {"diff": visible_diff(diff)}


def _label(version: SkillVersion) -> str:
    return f"{version.root}/{version.name}"


def _as_json(report: VersionReport) -> dict[str, object]:
    version, previous = report.version, report.previous
    return {
        "id": str(version.id),
        "name": version.name,
        "label": _label(version),
        "at": version.at,
        "cause": version.cause,
        "gone": version.gone,
        "whole": report.whole,
        "first": previous is None,
        "renamed_from": previous.name if previous and previous.name != version.name else None,
        "moved_from": id_of(previous.path) if previous and previous.path != version.path else None,
        **report.changes._asdict(),
    }
