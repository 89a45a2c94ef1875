"""Describes problems for the page: the skill that each is about, and what each command in a remedy does."""

import getopt
import os
import shlex
from collections.abc import Iterable, Mapping

from skilld.actions.dismiss import CODES
from skilld.catalog.dismissals import CAPABILITY_GAINED, NOT_LOADED, concerns
from skilld.catalog.losses import SKILL_LOST
from skilld.catalog.resolve import effective_or_first
from skilld.checks.registry import all_checks
from skilld.config.connections import AGENTS
from skilld.problems import Problem, Severity
from skilld.reconcile.survey import Survey
from skilld.requests import is_plain_name
from skilld.system.paths import path_and_parents
from skilld.web.library.skills import id_of

Request = dict[str, object]  # what the page does when a button is pressed; its `action` says which kind
_FLAGS = ["root=", "from=", "keep=", "agent=", "diff=", "force", "pin", "unpin", "lost"]
# The remedy of each of these accepts the one case. A dismissal by name would hide the next case too.
_CLOSED_BY_REMEDY = (CAPABILITY_GAINED, "history-lost", "history-damaged")


def problem_rows(survey: Survey | None, problems: Iterable[Problem]) -> list[dict[str, object]]:
    entries = survey.catalog.entries if survey else ()
    sources = {path: each.source for each in entries for path in (each.source.path, each.source.real)}
    losses = {loss.path: loss for loss in survey.losses} if survey else {}
    rows = []
    for problem in problems:
        source = next((sources[path] for path in path_and_parents(problem.subject) if path in sources), None)
        if survey and not source and (called := survey.catalog.called(os.path.basename(problem.subject))):
            source = effective_or_first(called)
        is_about_it = survey and source and concerns(problem, source.name, survey.catalog)
        name = source.name if source and is_about_it else None
        if problem.code == SKILL_LOST and problem.subject in losses:
            name = losses[problem.subject].dismissal.name
        rows.append(
            {
                **problem.to_json(),
                "skill": id_of(source.path) if source else None,
                "steps": remedy_steps(str(problem.remedy)),
                "dismissal": _dismissal(problem, name),
            }
        )
    return rows


def _dismissal(problem: Problem, name: str | None) -> dict[str, str | None] | None:
    """Return what would dismiss the problem: its code, for its skill or its file. None if nothing would."""
    if problem.code == NOT_LOADED:
        is_possible = name is not None
    else:
        is_possible = problem.severity is Severity.WARNING and problem.code not in _CLOSED_BY_REMEDY
    if name is None and is_plain_name(file_name := os.path.basename(problem.subject)):
        name = file_name or None
    return {"code": problem.code, "name": name} if is_possible and problem.code in CODES else None


def remedy_steps(remedy: str) -> list[dict[str, object]]:
    """Split a remedy, which is written as `Do this:  COMMAND    Or that:  COMMAND`, into its steps."""
    steps: list[dict[str, object]] = []
    for step in filter(None, remedy.split("    ")):
        text, _, command = step.partition(":  ")
        steps.append({"text": text, "command": command or None, "request": _request_for(command)})
    return steps


def _request_for(command: str) -> Request | None:
    """Return the request that does what this command does, or None if the page has no such request."""
    try:
        # `--diff` may lack its value, which getopt does not allow.
        typed = shlex.split(f"{command}=" if command.endswith(" --diff") else command)
        if "-C" in typed:
            return _folder_request(typed)
        pairs, words = getopt.gnu_getopt(typed, "v", _FLAGS)
    except (ValueError, getopt.GetoptError):
        return None
    flags = {flag.lstrip("-"): value for flag, value in pairs}
    if words[:1] != ["skilld"]:
        return None
    return _library_request(words[1:], flags) or _other_request(words[1:], flags)


def _folder_request(typed: list[str]) -> Request | None:
    match typed:
        case ["skilld", "connect", agent, *flags, "-C", folder] if flags in ([], ["--relink"]):
            request: Request = {"action": "connect", "agent": agent, "relink": bool(flags), "folder": folder}
            return request if agent in AGENTS else None
        case ["skilld", "disconnect", *agents, "-C", folder] if len(agents) < 2:
            return {"action": "disconnect", "agent": "".join(agents), "folder": folder}
        case ["skilld", "set", "use", "--none", "--project", "-C", folder]:
            return {"action": "forget-project", "folder": folder}
    return None


def _library_request(words: list[str], flags: Mapping[str, str]) -> Request | None:
    match words:
        case ["adopt" | "resolve" as action, name]:
            chosen = {name: os.path.expanduser(flags["from"])} if "from" in flags else {}
            return {"action": action, "name": name, "chosen": chosen, "keep": flags.get("keep")}
        case ["restore"] if "lost" in flags:
            return {"action": "restore", "lost": True}
        case ["restore", name, *version] if len(version) < 2:
            return {"action": "restore", "name": name, "version": "".join(version)}
        case ["delete", name]:
            return {"action": "delete", "name": name}
        case ["update", name]:
            pinning = next((flag for flag in ("pin", "unpin") if flag in flags), None)
            return {"action": pinning or "update", "names": [name]}
        case ["install"]:
            return {"action": "follow-lock"}
    return None


def _other_request(words: list[str], flags: Mapping[str, str]) -> Request | None:
    match words:
        case ["sync"]:
            return {"action": "sync", "force": "force" in flags}
        case ["service", "install" | "restart"]:
            return {"action": "service"}
        case ["disable" | "enable" as verb, name]:
            return {"action": "switch", "name": name, "root": flags.get("root"), "on": verb == "enable"}
        case ["dismiss", code, name]:
            return {"action": "dismiss", "code": code, "name": name}
        case ["check", name] if name in all_checks():
            return {"action": "check", "name": name, "agent": flags.get("agent"), "verbose": "v" in flags}
        case ["why", _]:
            return {"action": "open", "tab": "agents"}
        case ["history", _]:
            return {"action": "open", "tab": "history", "version": flags.get("diff")}
    return None
