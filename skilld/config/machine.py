"""Stores the choices that hold on this machine alone, and so do not belong in the policy."""

import os
import sys
from collections.abc import Mapping
from typing import NamedTuple

from skilld.system.codec import Name


class Machine(NamedTuple):
    """The content of `machine.json`."""

    name: str = ""  # what `hosts` in the config is matched against; empty until it is first needed
    sets: tuple[Name, ...] | None = None  # those in use; None for all
    project_sets: Mapping[Name, tuple[Name, ...]] = {}  # the sets that are linked into a project, by its path
    not_to_adopt: tuple[Name, ...] = ()  # the folded names of the skills whose adoption was undone

    def uses_set(self, name: str) -> bool:
        return self.sets is None or name in self.sets


def system_name() -> str:
    """Return the name that the system has for this machine, without a domain."""
    if sys.platform == "darwin":  # there the host name follows the network, and this one does not
        from skilld.system.processes import run  # it imports subprocess, which is slow

        if name := run(["/usr/sbin/scutil", "--get", "LocalHostName"], timeout=5).stdout.strip():
            return name
    return os.uname().nodename.partition(".")[0]
