"""Finds the checks, by importing each module and package beside this one."""

import functools
import importlib
import os
from collections.abc import Mapping

from skilld.checks.model import Check


@functools.cache
def all_checks() -> Mapping[str, Check]:
    """Return the checks by name, in the order in which `skilld check` runs them."""
    names = {name.removesuffix(".py") for name in os.listdir(os.path.dirname(__file__))}
    modules = [
        importlib.import_module(f"{__package__}.{name}")
        for name in names
        if name.isidentifier() and name[0] != "_"
    ]
    checks: list[Check] = [module.CHECK for module in modules if hasattr(module, "CHECK")]
    return {check.name: check for check in sorted(checks, key=lambda check: (check.order, check.name))}
