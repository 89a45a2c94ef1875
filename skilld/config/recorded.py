"""Stores the inputs that the links were last made from, so that every process plans from the same ones."""

from collections.abc import Mapping
from typing import NamedTuple

from skilld.config.connections import Connections
from skilld.config.machine import Machine
from skilld.system.codec import Name


class RecordedInputs(NamedTuple):
    config: Name = ""  # the config's path; empty before the first pass
    data: Name = ""  # the data folder
    overrides: Mapping[str, Name] = {}  # the agents' variables; empty text for one that was not set
    variables: Mapping[str, Name] = {}  # the variables that the config uses
    config_text: str = ""  # the last good config, if it had any key
    policy_text: str = ""  # the last good policy, if it held any choice
    connections: Connections = ()  # a backup of workspaces.json, which nothing else could rebuild
    machine: Machine = Machine()  # likewise, of machine.json
