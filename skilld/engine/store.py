"""The state folder, which the commands and the daemon share."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from skilld.catalog.readings import Readings, decode_readings, encode_readings
from skilld.checks.results import CheckResults, decode_verdicts, encode_verdicts
from skilld.events.write import EventLog
from skilld.problems import Problem, Severity
from skilld.reconcile.ledger import Ledger, decode_ledger, encode_ledger
from skilld.system import locks
from skilld.system.homes import Homes
from skilld.system.paths import Places
from skilld.system.statefile import StateFile, expect, expect_name, expect_time
from skilld.workspace import Connections, decode_connections, encode_connections

LOCK_PATIENCE = 10.0
T = TypeVar("T")


class RecordedInputs(NamedTuple):
    """What the state was built from, so that every process plans from the same inputs."""

    config: str = ""  # empty before the first pass
    data: str = ""
    overrides: Mapping[str, str] = {}  # the agents' variables; empty text for one that was not set
    variables: Mapping[str, str] = {}  # the config's
    config_text: str = ""  # the last good one, if it had any key
    policy_text: str = ""  # the last good one, if it held any choice
    connections: Connections = ()  # a second copy, as nothing on disk could rebuild the first


class DaemonRecord(NamedTuple):
    pid: int = 0
    release: str = ""
    started: float = 0.0
    rescan: float = 0.0
    watch: str = ""  # "events" or "poll"
    polled: tuple[str, ...] = ()  # why some folders are polled although there are events
    contested: Mapping[str, str | None] = {}


OpenProblems = Mapping[str, tuple[Problem, ...]]  # by who reports them, as only they may close them


class Store:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.log = EventLog(places.events)
        self.homes = Homes(places)
        self.binding = self.file(
            "binding.json", RecordedInputs(), _decode_binding, _encode_binding, durable=True
        )
        self.connections: StateFile[Connections | None] = self.file(
            "workspaces.json",
            None,
            lambda content: decode_connections(content["connections"]),
            lambda connections: {"connections": encode_connections(connections or ())},
            durable=True,
        )
        self.ledger = self.file("ledger.json", Ledger(), decode_ledger, encode_ledger)
        self.readings: StateFile[Readings] = self.file("skills.json", {}, decode_readings, encode_readings)
        self.problems: StateFile[OpenProblems] = self.file(
            "problems.json", {}, _decode_problems, _encode_problems
        )
        self.daemon = self.file("daemon.json", DaemonRecord(), _decode_daemon, DaemonRecord._asdict)
        self.verdicts: StateFile[CheckResults] = self.file(
            "checks.json", {}, decode_verdicts, encode_verdicts
        )
        self.pass_lock = self.path("pass.lock")
        self.daemon_lock = self.path("daemon.lock")
        self._last_pass = self.path("last-pass")

    def path(self, name: str) -> str:
        return os.path.join(self.places.state, name)

    def file(
        self,
        name: str,
        empty: T,
        decode: Callable[[dict[str, Any]], T],
        encode: Callable[[T], dict[str, Any]],
        durable: bool = False,
    ) -> StateFile[T]:
        """Return a file in the state folder, whose paths follow the home."""
        return StateFile(self.path(name), 1, empty, decode, encode, durable, partial(self.homes.follow, name))

    def connected(self) -> Connections:
        stored = self.connections.load()
        return self.binding.load().connections if stored is None else stored

    def connect_lock(self, main: str) -> str:
        """Held by a command that wires this repository."""
        import zlib

        return self.path(f"connect-{zlib.crc32(os.fsencode(main)):08x}.lock")

    def lock(self, patience: float = LOCK_PATIENCE) -> AbstractContextManager[int]:
        """Held from a writer's first change to the end of its pass, and never while it asks or waits."""
        return locks.hold(self.pass_lock, patience)

    def last_pass_ns(self) -> int:
        """When the last whole pass began, or 0."""
        with suppress(OSError):
            return os.stat(self._last_pass).st_mtime_ns
        return 0

    def mark_pass(self, began_ns: int) -> None:
        """The time is the empty file's own, so that an idle pass writes no data."""
        with suppress(OSError):
            os.close(os.open(self._last_pass, os.O_RDONLY | os.O_CREAT | os.O_NONBLOCK, 0o600))
            os.utime(self._last_pass, ns=(began_ns, began_ns))


def _texts(content: Any) -> dict[str, str]:
    return {key: expect_name(value) for key, value in content.items()}


def _decode_binding(content: dict[str, Any]) -> RecordedInputs:
    return RecordedInputs(
        expect_name(content["config"]),
        expect_name(content["data"]),
        _texts(content["overrides"]),
        _texts(content["variables"]),
        expect(content["config_text"], str),
        expect(content["policy_text"], str),
        decode_connections(content.get("connections", [])),
    )


def _encode_binding(binding: RecordedInputs) -> dict[str, Any]:
    return {**binding._asdict(), "connections": encode_connections(binding.connections)}


def _decode_problems(content: dict[str, Any]) -> OpenProblems:
    def problem(
        code: Any, severity: Any, subject: Any, message: Any, remedy: Any, drift: Any, cases: Any = 1
    ) -> Problem:
        texts = str(subject), str(message), str(remedy)
        return Problem(str(code), Severity(severity), *texts, bool(drift), expect(cases, int))

    return {owner: tuple(problem(*row) for row in rows) for owner, rows in content["open"].items()}


def _encode_problems(problems: OpenProblems) -> dict[str, Any]:
    def row(each: Problem) -> list[object]:
        """Whether a problem is dismissed is the policy's to say, so it is not stored."""
        fields = [each.code, each.severity, each.subject, each.message, each.remedy, each.drift]
        return fields if each.cases == 1 else [*fields, each.cases]

    return {"open": {owner: list(map(row, each)) for owner, each in problems.items()}}


def _decode_daemon(content: dict[str, Any]) -> DaemonRecord:
    return DaemonRecord(
        expect(content["pid"], int),
        expect(content["release"], str),
        expect_time(content["started"]),
        float(content["rescan"]),
        expect(content["watch"], str),
        tuple(map(str, content["polled"])),
        expect(content["contested"], dict),
    )
