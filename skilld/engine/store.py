"""Opens each file in the state folder that a pass, the daemon or `status` needs."""

import os
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from skilld.catalog.installed import Entries, decode_installed, encode_installed
from skilld.catalog.losses import Loss, decode_losses, encode_losses
from skilld.catalog.readings import Readings, decode_readings, encode_readings
from skilld.checks.results import ResultStore
from skilld.config.connections import Connections, decode_connections, encode_connections
from skilld.config.machine import Machine, decode_machine
from skilld.config.recorded import RecordedInputs, decode_recorded, encode_recorded
from skilld.events.problems import OpenProblems
from skilld.events.write import EventLog
from skilld.problems import SkilldError
from skilld.reconcile.copies import Hashes, decode_hashes, encode_hashes
from skilld.reconcile.ledger import Ledger, decode_ledger, encode_ledger
from skilld.system.ages import Clock, decode_clock
from skilld.system.paths import Places
from skilld.system.statefile import StateFile, expect, expect_time
from skilld.system.statefolder import StateFolder

_CLOCK_PERIOD = 600.0  # seconds between two stored readings of the clock


class DaemonRecord(NamedTuple):
    """What the running daemon tells the commands about itself."""

    pid: int = 0
    release: str = ""
    started: float = 0.0
    rescan: float = 0.0
    watch: str = ""  # "events" or "poll"
    polled: tuple[str, ...] = ()  # why some folders are polled although there are events
    contested: Mapping[str, str | None] = {}  # the links that it has stopped repairing for a while


class Store(StateFolder):
    def __init__(self, places: Places) -> None:
        super().__init__(places)
        self.log = EventLog(places.events)
        self.recorded = self.file(
            "binding.json", RecordedInputs(), decode_recorded, encode_recorded, durable=True
        )
        self.connections: StateFile[Connections | None] = self.file(
            "workspaces.json",
            None,
            lambda content: decode_connections(content["connections"]),
            lambda connections: {"connections": encode_connections(connections or ())},
            durable=True,
        )
        self.machine: StateFile[Machine | None] = self.file(
            "machine.json", None, decode_machine, lambda each: (each or Machine())._asdict(), durable=True
        )
        self.ledger = self.file("ledger.json", Ledger(), decode_ledger, encode_ledger)
        self.readings: StateFile[Readings] = self.file("skills.json", {}, decode_readings, encode_readings)
        self.hashes: StateFile[Hashes] = self.file("copies.json", {}, decode_hashes, encode_hashes)
        self.losses: StateFile[tuple[Loss, ...]] = self.file("losses.json", (), decode_losses, encode_losses)
        self.installed: StateFile[Entries] = self.file(
            "installed.json", {}, decode_installed, encode_installed
        )
        self.daemon = self.file("daemon.json", DaemonRecord(), _decode_daemon, DaemonRecord._asdict)
        self.clock = self.file("clock.json", Clock(), decode_clock, Clock._asdict)
        self.problems = OpenProblems(self, self.log)
        self.results = ResultStore(self, self.problems, self.log)
        self.daemon_lock = self.path("daemon.lock")
        self.history_lock = self.path("history.lock")
        self._last_pass = self.path("last-pass")

    def connected(self) -> Connections:
        """Return the connected checkouts, from their second copy if the first is lost."""
        stored = self.connections.load()
        return self.recorded.load().connections if stored is None else stored

    def this_machine(self) -> Machine:
        """Return this machine's choices, from their second copy if the first is lost."""
        return self.machine.load() or self.recorded.load().machine

    def record_inputs(self, recorded: RecordedInputs, host: str = "") -> None:
        """Store the inputs of a pass, which also repairs either copy of the connections and of the choices.

        The machine's name is stored when it is first used, so that a later one of the system changes nothing.
        """
        machine = self.this_machine()
        machine = machine._replace(name=machine.name or host)
        self.recorded.save(recorded._replace(machine=machine))
        if machine != Machine() or self.machine.damaged:
            self.machine.save(machine)
        if recorded.connections or self.connections.damaged:
            self.connections.save(recorded.connections)

    def damaged_files(self) -> list[str]:
        """Return the paths of the files that a pass is about to rebuild."""
        files: list[StateFile[Any]] = [
            self.recorded,
            self.connections,
            self.machine,
            self.ledger,
            self.readings,
            self.hashes,
            self.losses,
            self.installed,
            self.problems.file,
        ]
        self.problems.file.load()  # a pass has read the others by now
        return [file.path for file in files if file.damaged]

    def connect_lock(self, main: str) -> str:
        """Return the path of the lock that a command holds while it wires this repository."""
        return self.path(f"connect-{zlib.crc32(os.fsencode(main)):08x}.lock")

    def read_clock(self) -> Clock:
        """Return the clock by which things expire, and remember this reading. The caller holds a lock."""
        clock = Clock().read(time.time())
        with suppress(SkilldError):  # a reading that is not stored only makes a pause longer
            last = self.clock.load()
            clock = last.read(clock.now)
            if abs(clock.now - last.now) > _CLOCK_PERIOD:
                self.clock.save(clock)
        return clock

    def last_pass_ns(self) -> int:
        """Return when the last whole pass began, or 0."""
        with suppress(OSError):
            return os.stat(self._last_pass).st_mtime_ns
        return 0

    def mark_pass(self, began_ns: int) -> None:
        """Record when a pass began, as the time of an empty file, so that an idle pass writes no data."""
        with suppress(OSError):
            os.close(os.open(self._last_pass, os.O_RDONLY | os.O_CREAT | os.O_NONBLOCK, 0o600))
            os.utime(self._last_pass, ns=(began_ns, began_ns))


def _decode_daemon(content: dict[str, Any]) -> DaemonRecord:
    return DaemonRecord(
        pid=expect(content["pid"], int),
        release=expect(content["release"], str),
        started=expect_time(content["started"]),
        rescan=float(content["rescan"]),
        watch=expect(content["watch"], str),
        polled=tuple(map(str, content["polled"])),
        contested=expect(content["contested"], dict),
    )
