"""Events, which say what skilld did or noticed: the log that they go to, and the open problems."""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from skilld.base.clock import iso
from skilld.base.codec import DecodeError, Form, decode
from skilld.base.files import make_private_folder
from skilld.base.homes import StateFolder
from skilld.base.problems import Problem, Remedy, RemedyStep, Severity, in_order
from skilld.base.statefile import StateFile, unwritable
from skilld.base.vitals import try_lock

KEPT_LOGS = 3  # beside the current one

Record = Mapping[str, Any]  # one line of the log, as JSON


class Event(NamedTuple):
    """An event that is about to be logged. docs/reference/events.md lists the names and their fields."""

    name: str
    fields: Mapping[str, object] = {}
    level: str = "info"
    drift: bool = False  # whether somebody else changed what skilld had set up or last checked


ROTATE_AT = 5 << 20  # bytes
_ENCODER = json.JSONEncoder(default=repr, check_circular=False)


def _json_line(event: Event, timestamp: str) -> str:
    record = {
        "schema": 1,
        **event.fields,
        "drift": event.drift,
        "event": event.name,
        "timestamp": timestamp,
        "level": event.level,
    }
    if "exception" in record:  # a traceback is long, so it goes last
        record["exception"] = record.pop("exception")
    return _ENCODER.encode(record)


class EventLog:
    """The file `events.jsonl`. Several processes may append to it at once."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.echo: Callable[[list[str]], None] | None = None  # also gets each batch of JSON lines

    def append(self, events: Sequence[Event]) -> None:
        """Write one JSON line for each event, all with the same timestamp."""
        if not events:
            return
        timestamp = iso(time.time())
        lines = [_json_line(event, timestamp) for event in events]
        if self.echo:
            self.echo(lines)
        try:
            self._write("".join(f"{line}\n" for line in lines).encode())
        except OSError as failure:
            raise unwritable(self.path, failure) from failure

    def _write(self, data: bytes) -> None:
        make_private_folder(os.path.dirname(self.path))
        with open(os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
            status = os.fstat(file.fileno())
            if status.st_size >= ROTATE_AT and self._rotate(file.fileno(), status):
                self._write(data)
                return
            # A crash or a full disk can leave half a line, which must not spoil the next event.
            if status.st_size and os.pread(file.fileno(), 1, status.st_size - 1) != b"\n":
                data = b"\n" + data
            file.write(data)

    def _rotate(self, descriptor: int, status: os.stat_result) -> bool:
        """Rename the full log and the older ones. Return False if another writer is doing that just now."""
        if not try_lock(descriptor, fcntl.LOCK_EX):
            return False
        with suppress(FileNotFoundError):
            if os.path.samestat(status, os.stat(self.path)):
                for number in range(KEPT_LOGS, 1, -1):
                    with suppress(FileNotFoundError):
                        os.replace(f"{self.path}.{number - 1}", f"{self.path}.{number}")
                os.replace(self.path, f"{self.path}.1")
        return True


class _StoredProblem(NamedTuple):
    """An open problem as it is stored. It has its remedy both as text and as steps."""

    code: str
    severity: Severity
    subject: str
    message: str
    remedy: str
    drift: bool
    cases: int
    steps: Any

    @classmethod
    def of(cls, problem: Problem) -> "_StoredProblem":
        code, severity, subject, message, remedy, drift, cases, *_ = problem
        return cls(code, severity, subject, message, str(remedy), drift, cases, remedy.steps)

    def as_problem(self) -> Problem:
        remedy = Remedy(self.remedy)
        with suppress(DecodeError):  # steps that are missing, or are another version's, leave only the text
            remedy = Remedy(*decode(tuple[RemedyStep, ...], self.steps))
        return Problem(self.code, self.severity, self.subject, self.message, remedy, self.drift, self.cases)


_Kept = Annotated[Problem, Form(_StoredProblem, _StoredProblem.as_problem, _StoredProblem.of)]
_ByOwner = Mapping[str, tuple[_Kept, ...]]


class OpenProblems:
    """The problems that are open now, by their owner.

    An owner is whatever reports a problem, such as the pass or a check. Only its owner closes a problem.
    """

    def __init__(self, folder: StateFolder, log: EventLog) -> None:
        self.file: StateFile[_ByOwner] = folder.state_file("problems.json", _ByOwner, {}, key="open")
        self._log = log

    def of(self, owner: str) -> tuple[Problem, ...]:
        """Return the open problems of one owner."""
        return self.file.load().get(owner, ())

    def all(self) -> list[Problem]:
        return [problem for problems in self.file.load().values() for problem in problems]

    def report(self, owner: str, problems: Iterable[Problem]) -> None:
        """Make these the owner's open problems. The caller holds the lock."""
        before = {problem.key: problem for problem in self.of(owner)}
        after = {problem.key: problem for problem in in_order(problems)}
        closed = [old for key, old in before.items() if key not in after]
        opened = [new for key, new in after.items() if key not in before]
        events = [Event("problem.closed", {"code": old.code, "subject": old.subject}) for old in closed]
        events += (Event("problem.opened", new.to_json(), new.severity, new.drift) for new in opened)
        # Drift matters only when a problem opens, and the policy says what is dismissed. Neither is kept.
        kept = tuple(problem._replace(drift=False, dismissed=False) for problem in after.values())
        by_owner = {**self.file.load(), owner: kept}
        try:
            self._log.append(events)
        finally:
            self.file.save({name: each for name, each in by_owner.items() if each})
