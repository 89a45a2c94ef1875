"""Stores the inputs that the links were last made from, so that every process plans from the same ones."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from skilld.config.connections import Connections, decode_connections, encode_connections
from skilld.config.machine import Machine, decode_machine
from skilld.system.statefile import expect, expect_name


class RecordedInputs(NamedTuple):
    config: str = ""  # the config's path; empty before the first pass
    data: str = ""  # the data folder
    overrides: Mapping[str, str] = {}  # the agents' variables; empty text for one that was not set
    variables: Mapping[str, str] = {}  # the variables that the config uses
    config_text: str = ""  # the last good config, if it had any key
    policy_text: str = ""  # the last good policy, if it held any choice
    connections: Connections = ()  # a backup of workspaces.json, which nothing else could rebuild
    machine: Machine = Machine()  # likewise, of machine.json


def decode_recorded(content: dict[str, Any]) -> RecordedInputs:
    return RecordedInputs(
        config=expect_name(content["config"]),
        data=expect_name(content["data"]),
        overrides=_variables(content["overrides"]),
        variables=_variables(content["variables"]),
        config_text=expect(content["config_text"], str),
        policy_text=expect(content["policy_text"], str),
        connections=decode_connections(content.get("connections", [])),
        machine=decode_machine(content["machine"]) if "machine" in content else Machine(),
    )


def _variables(content: Any) -> dict[str, str]:
    return {name: expect_name(value) for name, value in content.items()}


def encode_recorded(recorded: RecordedInputs) -> dict[str, Any]:
    connections, machine = encode_connections(recorded.connections), recorded.machine._asdict()
    return {**recorded._asdict(), "connections": connections, "machine": machine}
