"""`host`: reads and changes the name that `hosts` in the config is matched against."""

from skilld.actions.policy import PolicyChange, change_machine
from skilld.catalog import is_plain
from skilld.config.machine import system_name
from skilld.engine.store import Store
from skilld.problems import SkilldError


def host_name(store: Store) -> str:
    return store.this_machine().name or system_name()


def rename_host(store: Store, name: str) -> PolicyChange:
    if not is_plain(name):
        remedy = "Use letters, digits, dots and hyphens, as in work-laptop."
        raise SkilldError("bad-name", name, f"{name} cannot be a machine's name.", remedy)
    return change_machine(store, lambda _, machine: machine._replace(name=name))
