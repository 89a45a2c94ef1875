"""`status --report` and `--debug`: what a bug report needs, with all that is private masked."""

import json
import platform
import re
import socket
import sqlite3
import sys
import time
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import skilld
from skilld.base.git.commands import git_output
from skilld.base.parallel import results_of
from skilld.base.paths import home, real_path
from skilld.base.problems import InputError, SkilldError
from skilld.base.text import Mask, printable
from skilld.checks.leaks import hosts, traces
from skilld.checks.leaks.host_details import detectors_for, find_host_details
from skilld.checks.leaks.masking import HIDDEN, mask
from skilld.checks.leaks.patterns import Patterns
from skilld.config.event_reading import LogReader, Query, dated
from skilld.links.inputs import Accept, load_inputs
from skilld.links.store import Store
from skilld.links.survey import Inputs, Survey
from skilld.slim.agent_settings import agent_version, present_agents
from skilld.status import Status
from skilld.terminal import output

_MOST_PROBLEMS = 20
# The leak rules let a company's public host pass, which a report has no need of.
_ADDRESS = re.compile(r"(?:\b[a-z]+://(?:[^\s/]*@)?|\b\w+@(?=[\w.-]+:))(?P<host>[\w.\[\]-]*)[^\s\"'`]*")


def print_report(status: Status, store: Store, as_json: bool) -> None:
    lines = _report(status, store)
    if as_json:
        output.json({"report": lines})
    else:
        output.lines(lines)


def step_logger(store: Store) -> Callable[[str], None]:
    """Return what prints the lines of `--debug`. If it cannot mask, it hides each program and address."""
    hide: Mask = partial(re.sub, r"\b(run|download) .*", rf"\1 {HIDDEN}")
    with suppress(SkilldError):
        inputs = load_inputs(store, Accept.OTHER_CONFIG)
        hide = _masker(inputs, Patterns(inputs.config.leaks.patterns_file), [inputs.config.text])
    return lambda text: output.line("debug: ", hide(text), stream=sys.stderr)


def _report(status: Status, store: Store) -> list[str]:
    """Return the lines. Without the config and its private patterns, they have no text of the user's."""
    survey, lines = status.survey, list(_versions(status))
    codes = [each.code for each in status.problems]
    if survey and not survey.inputs.fallback_reasons:
        try:
            patterns = Patterns(survey.inputs.config.leaks.patterns_file)
        except InputError as failure:
            codes.append(failure.problem.code)
        else:
            details = list(_details(status, survey, store))
            return [*lines, *map(_masker(survey.inputs, patterns, details), details)]
    return [
        *lines,
        f"Problems: {', '.join(dict.fromkeys(codes))}",
        "The rest is left out, as it cannot be masked until the config and the patterns file can be read.",
    ]


def _versions(status: Status) -> Iterator[str]:
    git = git_output("/", "--version") or "no git"
    yield f"skilld {skilld.__version__}"
    yield f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {git}"
    # The end of a kernel's release may name whoever built it.
    yield f"System: {platform.system()} {platform.release().partition('-')[0]}, {platform.machine()}"
    daemon, record = status.daemon, status.daemon.record
    state = f"{'hung' if daemon.hung else 'running'}, version {record.release}, watch {record.watch}"
    yield f"Daemon: {state if daemon.running else 'not running'}"


def _details(status: Status, survey: Survey, store: Store) -> Iterator[str]:
    inputs = survey.inputs
    yield f"Skills: {len(survey.sources.entries)} in the roots, {len(survey.found)} found"
    yield f"Pending changes: {status.pending}"
    agents = list(present_agents(inputs))
    versions = results_of([partial(agent_version, inputs, name) for name in agents])
    sections = {
        "Agents": [
            f"{name}: {version or 'version unknown'}{'' if name in inputs.agents else ', not served'}"
            for name, version in zip(agents, versions, strict=True)
        ],
        "Config": [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in _settings(inputs)],
        "Open problems": [f"{each.severity} {each.code}: {each.message}" for each in status.problems],
        "Problems of the last 7 days": _recent_problems(store),
    }
    for title, lines in sections.items():
        shown = lines[:_MOST_PROBLEMS] if "problems" in title.lower() else lines
        yield from ("", f"{title}:" if lines else f"{title}: none", *(f"  {line}" for line in shown))
        if more := len(lines) - len(shown):
            yield f"  ... and {more:,} more"


def _settings(inputs: Inputs) -> Iterator[tuple[str, Any]]:
    """Yield each key of the config with its value, and so without the comments."""

    def walk(key: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict):
            for name, inner in value.items():
                yield from walk(f"{key}.{name}".removeprefix("."), inner)
        elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
            for number, inner in enumerate(value):
                yield from walk(f"{key}[{number}]", inner)
        else:  # a command's arguments may hold a key that no rule can know
            yield key, HIDDEN if key == "daemon.notify" else value

    return walk("", tomllib.loads(inputs.config.text))


def _recent_problems(store: Store) -> list[str]:
    """Return the week's warnings and errors, the newest first."""
    with suppress(OSError), LogReader(store.places.events) as log:
        records = log.history(Query(since=time.time() - 7 * 86400), within_bytes=1 << 20)
        return [dated(each) for each in reversed(records) if each.get("level") in ("warning", "error")]
    return ["The log cannot be read."]


def _masker(inputs: Inputs, patterns: Patterns, lines: Sequence[str]) -> Mask:
    """Return what masks a line. It also hides the hosts of the addresses in `lines`, wherever they stand."""
    detectors = (*detectors_for(find_host_details("/")), *hosts.DETECTORS, *traces.DETECTORS)
    # The leak rules spare a host's name that is a common word, but here nothing is lost by hiding it.
    names = {socket.gethostname(), socket.gethostname().partition(".")[0], inputs.machine.name}
    names.update(name for key, value in _settings(inputs) if key.endswith(".hosts") for name in value)
    names.update(found["host"] for line in lines for found in _ADDRESS.finditer(line))
    words = "|".join(map(re.escape, sorted(names - {"", "*"}, key=len, reverse=True)))
    own = re.compile(rf"(?i){_ADDRESS.pattern}|(?<![a-z0-9])(?:{words})(?![a-z0-9])")
    homes = "|".join(map(re.escape, sorted({home(), real_path(home())}, key=len, reverse=True)))

    def hide_if_private(path: re.Match[str]) -> str:
        """A private pattern may spell the home out."""
        is_private = any(end > len(home()) + 1 for _, end in patterns.spans(home() + path[0][1:]))
        return HIDDEN if is_private else path[0]

    def hide(line: str) -> str:
        short = re.sub(
            r"~/[^\s\"']*", hide_if_private, re.sub(rf"(?:{homes})(?![\w-])", "~", printable(line))
        )
        spans = [found.span() for each in detectors for found in each.matches(short)]
        return mask(short, patterns, [*spans, *(found.span() for found in own.finditer(short))])

    return hide
