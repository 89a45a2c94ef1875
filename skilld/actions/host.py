"""`host`: reads and changes the name that `hosts` in the config is matched against."""

from skilld.actions.operations import Committed, choice, choose
from skilld.catalog import is_plain
from skilld.config.machine import system_name
from skilld.engine.store import Store
from skilld.problems import SkilldError


def host_name(store: Store) -> str:
    return store.this_machine().name or system_name()


def rename_host(store: Store, name: str) -> Committed:
    if not is_plain(name):
        remedy = "Use letters, digits, dots and hyphens, as in work-laptop."
        raise SkilldError("bad-name", name, f"{name} cannot be a machine's name.", remedy)
    return choose(
        store, lambda survey: choice(f"host {name}", survey, survey.inputs.machine._replace(name=name))
    )
