"""Describes an agent's prompt hook: what skilld adds to its settings, and what keeps that from running."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from skilld.agents.settings import read_settings, value_at


class Addition(NamedTuple):
    """An item in a list of a JSON file. Without keys, it is the whole text of a file of skilld's own."""

    file: str  # below the agent's own folder
    keys: tuple[str, ...]
    item: object


class Approval(NamedTuple):
    """The user's consent to a hook, which only they may give."""

    how: str  # a sentence
    is_given: Callable[..., bool]  # from the agent's own folder, and the hook's place in its settings
    test_flag: str  # runs a hook without it, for a scratch home


class PromptHook(NamedTuple):
    additions: Callable[[str], Sequence[Addition]]  # for the hook's command; the hook itself comes first
    off_by: tuple[str, str, bool]  # the settings file, the key and the value that switch all hooks off
    reads: bool = False  # whether it may read a skill's file unasked, and so needs no `skilld load`
    approval: Approval | None = None
    project_switches: Mapping[str, str] = {}  # a project's files that switch skills off, each with its key
    sign: str = ""  # a variable that the agent sets for the commands of its model

    def is_switched_off(self, home: str) -> bool:
        file, key, value = self.off_by
        return value_at(read_settings(f"{home}/{file}"), key) is value


def command_hook(file: str, event: str, command: str) -> Addition:
    """Return a hook in the form that most agents take."""
    return Addition(file, ("hooks", event), {"hooks": [{"type": "command", "command": command}]})
