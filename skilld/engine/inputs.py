"""Loads what a pass acts on, and refuses what is doubtful, as that would remove good links."""

import os
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from skilld import agents
from skilld.agents.model import Environment, Folders
from skilld.config import Config
from skilld.config.load import read_config
from skilld.engine.store import Binding, Store
from skilld.paths import Places, default_config, home, tilde
from skilld.policy import Policy, read_policy
from skilld.problems import InputError, Problem, SkilldError, warning
from skilld.text import quote


class Accept(Enum):
    """What may differ from the binding."""

    NOTHING = auto()
    ENVIRONMENT = auto()  # init and service install
    OTHER_CONFIG = auto()  # commands that only look at the catalog
    ANYTHING = auto()  # sync --force


class Inputs(NamedTuple):
    places: Places
    config: Config
    policy: Policy
    environment: Environment
    agents: Mapping[str, Folders]
    binding: Binding  # to store with the pass
    warnings: tuple[Problem, ...]  # about this process's surroundings, so shown but never stored
    doubts: tuple[Problem, ...]  # why a last good input is standing in


def load_inputs(store: Store, accept: Accept = Accept.NOTHING, last_good: Inputs | None = None) -> Inputs:
    """Raises for a doubtful config or policy, unless there is a `last_good` one to go on with."""
    bound = _binding_in_force(store, accept, last_good)
    places = store.places._replace(config=bound.config, data=bound.data)
    doubts = []
    try:
        config = _config(places, bound)
    except SkilldError as doubt:
        if last_good is None:
            raise
        config = last_good.config
        doubts.append(doubt.problem)
    try:
        policy = _policy(places, bound)
    except SkilldError as doubt:
        if last_good is None:
            raise
        policy = last_good.policy
        doubts.append(doubt.problem)
    return assemble(store, bound, config, policy)._replace(doubts=tuple(doubts))


def assemble(store: Store, bound: Binding, config: Config, policy: Policy) -> Inputs:
    overrides = {name: bound.overrides.get(name, os.environ.get(name, "")) for name in agents.overrides()}
    environment = Environment(home(), overrides)
    # While a last good input stands in, a command may have recorded more than that input knows.
    binding = Binding(
        bound.config,
        bound.data,
        overrides,
        {**bound.variables, **config.variables},
        bound.config_had_content or config.has_content,
        policy.has_choices,
    )
    inputs = Inputs(
        store.places._replace(config=bound.config, data=bound.data),
        config,
        policy,
        environment,
        agents.configured(config.agents, environment),
        binding,
        (),
        (),
    )
    return inputs._replace(warnings=tuple(_warnings(store, inputs)))


def _binding_in_force(store: Store, accept: Accept, last_good: Inputs | None) -> Binding:
    fresh = Binding(store.places.config, store.places.data)
    bound = store.binding.load()
    if not bound.config:
        return last_good.binding if last_good else fresh
    same_config = bound.config == fresh.config or os.path.realpath(bound.config) == os.path.realpath(
        fresh.config
    )
    if accept is Accept.ANYTHING and (same_config or not _named_but_missing(fresh.config)):
        return fresh
    if accept is Accept.OTHER_CONFIG and not same_config:
        return fresh
    if not same_config:
        raise InputError(
            "config-mismatch",
            fresh.config,
            f"skilld's links were made from {tilde(bound.config)}, not from {tilde(fresh.config)}"
            + ("." if os.path.exists(fresh.config) else ", which does not exist."),
            f"Add --config {quote(tilde(bound.config))}, or switch to the other:  skilld sync --force",
        )
    if accept is Accept.ENVIRONMENT:
        variables = {name: os.environ.get(name) or value for name, value in bound.variables.items()}
        return bound._replace(data=fresh.data, overrides={}, variables=variables)
    return bound


def _named_but_missing(config: str) -> bool:
    return not os.path.exists(config) and config != default_config()


def _config(places: Places, bound: Binding) -> Config:
    config = read_config(places, {**os.environ, **bound.variables}, agents.registry())
    if bound.config_had_content and not config.has_content:
        raise _vanished("config-missing", places.config)
    return config


def _policy(places: Places, bound: Binding) -> Policy:
    policy = read_policy(places.policy)
    if policy is None and bound.policy_had_content:
        raise _vanished("policy-missing", places.policy)
    return policy or Policy()


def _vanished(code: str, path: str) -> InputError:
    state = "empty" if os.path.exists(path) else "missing"
    return InputError(
        code,
        path,
        f"{tilde(path)} had content and is now {state}, so the links stay as they are.",
        "Restore it, or go on without it:  skilld sync --force",
    )


def _warnings(store: Store, inputs: Inputs) -> Iterator[Problem]:
    recorded = {
        **{name: inputs.binding.overrides[name] for agent in inputs.agents for name in _variables(agent)},
        **inputs.config.variables,
    }
    for name, value in recorded.items():
        if (here := os.environ.get(name, "")) != value:
            yield _changed(name, here or "not set", value or "unset")
    if store.places.data != inputs.places.data:
        yield _changed("The data folder", tilde(store.places.data), tilde(inputs.places.data))
    if not inputs.config.has_content and _named_but_missing(inputs.places.config):
        yield warning(
            "config-absent",
            inputs.places.config,
            f"{tilde(inputs.places.config)} does not exist, so the defaults apply.",
            "Check the path, or write the file:  skilld init",
        )


def _variables(agent: str) -> tuple[str, ...]:
    return agents.registry()[agent].variables


def _changed(what: str, here: str, recorded: str) -> Problem:
    return warning(
        "environment-changed",
        what,
        f"{what} is {here} here. skilld recorded it as {recorded}, and goes by that.",
        "To go by this environment instead:  skilld sync --force",
    )
