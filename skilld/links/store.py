"""Opens each file in the state folder that a pass, the daemon or `status` needs."""

import os
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from skilld.base.clock import Clock, uptime
from skilld.base.codec import Time
from skilld.base.homes import StateFolder
from skilld.base.paths import Places, tilde
from skilld.base.problems import SkilldError
from skilld.base.statefile import StateFile
from skilld.config.check_results import ResultStore
from skilld.config.events import EventLog, OpenProblems
from skilld.config.machine import Connections, Machine, RecordedInputs
from skilld.links.copies import Hashes
from skilld.links.ledger import Ledger
from skilld.links.needs import KnownReferences
from skilld.links.observe import Lister
from skilld.skills.lock_file import Entries
from skilld.skills.losses import Loss
from skilld.skills.readings import Readings, StoredReadings
from skilld.skills.renames import Trail

_CLOCK_PERIOD = 600.0  # seconds between two stored readings of the clock


class DaemonRecord(NamedTuple):
    """What the running daemon tells the commands about itself."""

    pid: int = 0
    release: str = ""
    started: Time = 0.0
    rescan: float = 0.0
    watch: str = ""  # "events" or "poll"
    polled: tuple[str, ...] = ()  # why some folders are polled although there are events
    contested: Mapping[str, str | None] = {}  # the links that it has stopped repairing for a while


def _with_project_paths(machine: Machine, spell: Callable[[str], str]) -> Machine:
    return machine._replace(project_sets={spell(path): sets for path, sets in machine.project_sets.items()})


class Store(StateFolder):
    def __init__(self, places: Places) -> None:
        super().__init__(places)
        self.log = EventLog(places.events)
        file = self.state_file
        self.recorded = file("binding.json", RecordedInputs, RecordedInputs(), durable=True)
        self.connections: StateFile[Connections | None] = file(
            "workspaces.json", Connections, None, key="connections", durable=True
        )
        self.machine: StateFile[Machine | None] = file("machine.json", Machine, None, durable=True)
        self._machine_in_data = StateFile(f"{places.data}/machine-copy.json", Machine, empty=Machine())
        self.ledger = file("ledger.json", Ledger, Ledger())
        self.readings: StateFile[Readings] = file("skills.json", StoredReadings, {})
        self.references = file("references.json", KnownReferences, KnownReferences())
        self.hashes: StateFile[Hashes] = file("copies.json", Hashes, {}, key="hashes")
        self.losses: StateFile[tuple[Loss, ...]] = file("losses.json", tuple[Loss, ...], (), key="losses")
        self.installed: StateFile[Entries] = file("installed.json", Entries, {}, key="skills")
        self.trail = file("moves.json", Trail, Trail())
        self.daemon = file("daemon.json", DaemonRecord, DaemonRecord())
        self.clock = file("clock.json", Clock, Clock())
        self.problems = OpenProblems(self, self.log)
        self.results = ResultStore(self, self.problems, self.log)
        self.lister = Lister()
        self.daemon_lock = self.path("daemon.lock")
        self.history_lock = self.path("history.lock")
        self._last_pass = self.path("last-pass")

    def connected(self) -> Connections:
        """Return the connected checkouts, from their second copy if the first is lost."""
        stored = self.connections.load()
        return self.recorded.load().connections if stored is None else stored

    def this_machine(self) -> Machine:
        """Return this machine's choices: from a copy if their file, or the whole state folder, is lost."""
        if machine := self.machine.load():
            return machine
        if (recorded := self.recorded.load()).config:
            return recorded.machine
        return _with_project_paths(self._machine_in_data.load_or_empty(), os.path.expanduser)

    def record_inputs(self, recorded: RecordedInputs, host: str = "") -> None:
        """Store the inputs of a pass, which also repairs either copy of the connections and of the choices.

        The machine's name is stored when it is first used, so that a later one of the system changes nothing.
        """
        machine = self.this_machine()
        machine = machine._replace(name=machine.name or host)
        self.recorded.save(recorded._replace(machine=machine))
        if machine != Machine() or self.machine.damaged:
            self.machine.save(machine)
        with suppress(SkilldError):  # the links do not depend on this copy
            self._machine_in_data.save(_with_project_paths(machine, tilde))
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
        clock = Clock().read(time.time(), 0.0)
        with suppress(SkilldError, OSError):  # a reading that is not stored only makes things expire later
            last = self.clock.load()
            clock = last.read(clock.now, uptime())
            if abs(clock.now - last.now) > _CLOCK_PERIOD:
                self.clock.save(clock)
        return clock

    def last_pass_ns(self) -> int:
        """Return when the last whole pass began, or 0."""
        with suppress(OSError):
            return os.stat(self._last_pass).st_mtime_ns
        return 0

    def last_pass_on_disk_ns(self) -> int:
        """Return that time for comparing with those of files, which may come from a clock that is behind."""
        with suppress(OSError):
            return min(self.last_pass_ns(), os.stat(self._last_pass).st_ctime_ns)
        return 0

    def mark_pass(self, began_ns: int) -> None:
        """Record when a pass began, as the time of an empty file, so that an idle pass writes no data."""
        with suppress(OSError):
            os.close(os.open(self._last_pass, os.O_RDONLY | os.O_CREAT | os.O_NONBLOCK, 0o600))
            os.utime(self._last_pass, ns=(began_ns, began_ns))
