"""Holds all that is known of old and odd stored forms, so that the rest of skilld meets only today's.

The functions take and return JSON values that are not checked yet. One that raises marks its file as damaged.
A field that is added to a stored type needs a line here, unless it is `SPARSE`.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from skilld.base.codec import Name, decode, decode_under
from skilld.base.paths import Places, home, real_path, tilde, within, within_any
from skilld.base.relocation import Home, Relocation

Json = dict[str, Any]


def upgraded(file_name: str, content: Json) -> Json:
    """Return a file's content in the form that its type's annotations describe."""
    return _ON_READING.get(file_name, dict)(content)


def as_stored(file_name: str, content: Json) -> Json:
    """Return a file's content in the shape that it was released with."""
    return _ON_WRITING.get(file_name, dict)(content)


# Keys that were added after a release


def _binding(content: Json) -> Json:
    machine: Json = {"name": "", "sets": None, "project_sets": {}, "not_to_adopt": []}
    return {"connections": [], "machine": machine, **content}


def _journal_entry(content: Json) -> Json:
    adopts = str(content.get("command")).startswith("adopt ")  # an earlier entry has only this to tell by
    return {"changes": [], "losses": [], "is_final": False, "adopts": adopts, **content}


def _readings(content: Json) -> Json:
    return {"rules": 0, **content}


def _losses(content: Json) -> Json:
    return {**content, "losses": [{"one_of_many": False, **loss} for loss in content["losses"]]}


# Files whose rows could not grow, so that what came later stands beside them

_PROBLEM_ROW = ("code", "severity", "subject", "message", "remedy", "drift")
_RESULT_ROW = ("check", "agent", "target", "status", "at", "summary")
_PROOF_ROW = ("program", "seen", "missing")


def _from_row(keys: Sequence[str], row: list[Any]) -> Json:
    return dict(zip(keys, row, strict=True))


def _to_row(keys: Sequence[str], fields: Json) -> list[Any]:
    return [fields[key] for key in keys]


def _read_problems(content: Json) -> Json:
    def problems(owner: str, rows: list[Any]) -> Iterator[Json]:
        remedies = content.get("remedies", {}).get(owner, [None] * len(rows))
        for row, steps in zip(rows, remedies, strict=True):
            yield {**_from_row(_PROBLEM_ROW, row[:6]), "cases": row[6] if row[6:] else 1, "steps": steps}

    return {"open": {owner: list(problems(owner, rows)) for owner, rows in content["open"].items()}}


def _write_problems(content: Json) -> Json:
    def row(problem: Json) -> list[Any]:
        return _to_row(_PROBLEM_ROW if problem["cases"] == 1 else (*_PROBLEM_ROW, "cases"), problem)

    by_owner = content["open"].items()
    return {
        "open": {owner: list(map(row, problems)) for owner, problems in by_owner},
        "remedies": {owner: [problem["steps"] for problem in problems] for owner, problems in by_owner},
    }


def _read_results(content: Json) -> Json:
    rows = {":".join(filter(None, row[:3])): row for row in content["verdicts"]}
    premises = content.get("premises", {})
    return {
        "results": {
            key: {**_from_row(_RESULT_ROW, row), "premise": premises.get(key, "")}
            for key, row in rows.items()
        }
    }


def _write_results(content: Json) -> Json:
    results = content["results"]
    return {
        "verdicts": [_to_row(_RESULT_ROW, result) for result in results.values()],
        "premises": {key: result["premise"] for key, result in results.items() if result["premise"]},
    }


def _read_proofs(content: Json) -> Json:
    premises = content.get("premises", {})
    return {
        "proofs": {
            key: {**_from_row(_PROOF_ROW, row), "premises": premises.get(key, {})}
            for key, row in content["proofs"].items()
        }
    }


def _write_proofs(content: Json) -> Json:
    proofs = content["proofs"]
    return {
        "proofs": {key: _to_row(_PROOF_ROW, proof) for key, proof in proofs.items()},
        "premises": {key: proof["premises"] for key, proof in proofs.items()},
    }


# The policy and the lock file, which people edit. Their tables are checked first, for a clear message.


def _policy(content: Json) -> Json:
    placements = decode_under("placements", dict[str, Json], content, {})
    disabled_for = decode_under("disabled_for", dict[str, list[Any]], content, {})
    return {
        **content,
        "placements": {name: _slim_place(row) for name, row in placements.items()},
        "disabled_for": {name: agents for name, agents in disabled_for.items() if agents},
    }


def _slim_place(row: Json) -> Json:
    """Only the place and the time must be given, and projects count only for the place `project`."""
    row = {"projects": [], "triggers": [], "critical": False, "lang": "en", "triggered": [], **row}
    return row if row.get("place") == "project" else {**row, "projects": []}


def _lock_file(content: Json) -> Json:
    rows = decode_under("skills", dict[str, Json], content)
    # A skill that was shared from somebody's library had an entry. It is the project's own.
    installed = {folder: row for folder, row in rows.items() if row.get("kind") != "library"}
    return {"skills": {folder: _lock_file_entry(row) for folder, row in installed.items()}}


def _lock_file_entry(row: Json) -> Json:
    """An origin's key may be missing, null or empty, and all three mean the same."""
    origin = {key: row.get(key) or "" for key in ("kind", "source", "path")}
    origin |= {key: row.get(key) or None for key in ("ref", "commit")}
    # Version 0.1.0 keeps the keys that it does not know, also when it updates the skill and finds its commit.
    folder_ids = [] if origin["commit"] else row.get("folder_ids", [])
    return {**row, **origin, "pinned": row.get("pinned") is True, "folder_ids": folder_ids}


# Slimming's documents


def _inventory(content: Json) -> Json:
    def row(skill: Json) -> Json:
        projects = list(map(tilde, skill["usedInProjects"]))
        return {**skill, "suggestedProjects": projects, "suggestionReason": "unrecorded", "weeksUsed": 0}

    skills = [skill if "suggestionReason" in skill else row(skill) for skill in content["skills"]]
    return {**content, "skills": skills}


def decisions(saved: Json, known: Collection[str], inventory: Callable[[str], Any]) -> Json:
    """Return decisions.json with all its rows in one list. One whose decision is not `known` is reopened.

    An old row gets what it lacks from the audit that it was saved for, which `inventory` reads by its id.
    """
    rows = [*saved["decisions"], *saved.get("absentSkills", ())]
    is_old = any("name" not in row or "restoredAt" not in row for row in rows)
    audit = inventory(saved["auditId"]) if is_old else None
    audited = {skill["skillId"]: skill for skill in audit["skills"]} if audit else {}

    def completed(row: Json) -> Json:
        skill = audited.get(row["skillId"], {})
        return {
            "name": skill.get("name", ""),
            "restoredAt": skill.get("restoredAt"),
            "lastProjects": row["projects"],
            "lastTriggerTerms": row["triggerTerms"],
            "earlierChoice": None,
            **row,
            **({} if row["decision"] in known else {"decision": "undecided", "needsReview": True}),
        }

    return {**saved, "decisions": list(map(completed, rows)), "absentSkills": []}


# The releases kept no keyed changes in a journal entry, but two files beside it


def _keyed_change(file: str, key: list[str], old: Any, new: Any) -> Json:
    return {"file": file, "key": key, "old": old, "new": new}


def changes_from_before(before: Json, lock_files: Sequence[tuple[Json, Json]]) -> Iterator[Json]:
    """Yield the keyed changes that `before.json` stands for.

    It does not say what the keys became. So `lock_files` has the skills of each lock file then, and now.
    """
    for folder, row in decode_under("skills", dict[str, Json | None], before).items():
        yield _keyed_change("installed", ["skills", folder], row, None)
    for then, now in lock_files:
        for folder in (each for each in before["locked"] if then.get(each) != now.get(each)):
            yield _keyed_change("lock", ["skills", folder], then.get(folder), now.get(folder))


def changes_from_after(after: Json, now: float) -> Iterator[Json]:
    """Yield what `after.json` asks of the state. Its losses are seen now, so no removal explains them."""
    yield _keyed_change("installed", ["skills"], None, after["skills"])
    yield _keyed_change("machine", ["not_to_adopt"], None, after["not_to_adopt"])
    for loss in after["losses"]:
        yield _keyed_change("losses", ["losses", loss["path"]], None, {**loss, "seen": now})


# Version 0.1.0 wrote down neither the home of the state nor that of a journal entry


def home_of_binding(binding: Json, places: Places) -> Home | None:
    """Work out an earlier home from the config's path and the data folder that binding.json has."""
    config = decode(Name, binding["config"])
    data = decode(Name, binding["data"])
    below_home = places.data.removeprefix(home())
    old = data.removesuffix(below_home)
    if below_home == places.data or old in (data, home()) or not old.startswith("/"):
        return None
    if within(config, home()) and not within(config, old):
        return None  # the config is in this home, so only XDG_DATA_HOME has changed
    return Home(old, real_path(old))


def move_shown_by(paths: Sequence[str], folders: Collection[str]) -> Relocation | None:
    """Work out a move of the home from the paths in a journal entry.

    `folders` are where such paths lie today. If no path is in this home or in one of them, but one
    is in the same folder of another home, then that was the home.
    """
    new = Home.present()
    if any(within_any(path, {*new, *folders}) for path in paths):
        return None
    below_home = [folder[len(top) :] for folder in folders for top in new if within(folder, top)]
    for ending in sorted(filter(None, below_home), key=len, reverse=True):
        for path in paths:
            old, found, _ = path.partition(f"{ending}/")
            if old and found:
                return Relocation.since(Home(old, old))
    return None


_ON_READING: dict[str, Callable[[Json], Json]] = {
    "binding.json": _binding,
    "checks.json": _read_results,
    "entry.json": _journal_entry,
    "inventory.json": _inventory,
    "losses.json": _losses,
    "policy.json": _policy,
    "problems.json": _read_problems,
    "proofs.json": _read_proofs,
    "skilld.lock.json": _lock_file,
    "skills.json": _readings,
}
_ON_WRITING: dict[str, Callable[[Json], Json]] = {
    "checks.json": _write_results,
    "problems.json": _write_problems,
    "proofs.json": _write_proofs,
}
