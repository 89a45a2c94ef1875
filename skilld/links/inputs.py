"""Loads the config, the policy and the environment for a pass.

It compares them with those that the links were last made from. A difference that is probably a mistake,
such as a config that has vanished, is refused, because acting on it would remove good links.
"""

import os
from collections.abc import Iterator
from enum import Enum, auto

from skilld import agents
from skilld.agents.model import Environment
from skilld.base.homes import OtherHomes
from skilld.base.own_folders import default_config
from skilld.base.paths import Places, home, real_path, tilde, within, within_any
from skilld.base.problems import InputError, Problem, Remedy, RemedyStep, SkilldError, warning
from skilld.base.requests import Command, Sync
from skilld.base.text import quote
from skilld.config import Config
from skilld.config.load import parse_config, read_config
from skilld.config.machine import RecordedInputs
from skilld.config.policy import Policy, parse_policy, read_policy, render_policy
from skilld.links.store import Store
from skilld.links.survey import Inputs

ENVIRONMENT_CHANGED = "environment-changed"


class Accept(Enum):
    """Which differences from the recorded inputs a caller accepts."""

    NOTHING = auto()
    LAST_GOOD = auto()  # the daemon and status: use the last good config or policy in place of a bad one
    ENVIRONMENT = auto()  # service install: record this process's environment
    OTHER_CONFIG = auto()  # commands that only read: use another config than the recorded one
    ANYTHING = auto()  # sync --force


def load_inputs(
    store: Store, accept: Accept = Accept.NOTHING, remembered: RecordedInputs | None = None
) -> Inputs:
    """Return the inputs, or raise for a config or policy that is damaged, has vanished, or is another one.

    The daemon passes its last inputs as `remembered`, to be used if the recorded ones are lost.
    """
    recorded = _inputs_to_go_by(store, accept, remembered)
    places = store.places._replace(config=recorded.config, data=recorded.data)
    variables = {**os.environ, **recorded.variables}
    has_record = bool(store.recorded.load().config)
    may_fall_back = accept is Accept.LAST_GOOD and (remembered or has_record)
    must_guess = not has_record and accept not in (Accept.ANYTHING, Accept.OTHER_CONFIG)
    host = store.this_machine().name
    fallback_reasons = []
    try:
        config = read_config(places, variables, agents.registry(), host)
        if not config.text and (recorded.config_text or (must_guess and _links_need_a_config(store, places))):
            raise _vanished("config-missing", places.config)
    except SkilldError as failure:
        if not may_fall_back:
            raise
        config = parse_config(recorded.config_text, places, variables, agents.registry(), host)
        fallback_reasons.append(failure.problem)
    try:
        policy = read_policy(places.policy)
        if recorded.policy_text and policy is None:
            raise _vanished("policy-missing", places.policy)
    except SkilldError as failure:
        if not may_fall_back:
            raise
        policy = parse_policy(recorded.policy_text, places.policy)
        fallback_reasons.append(failure.problem)
    inputs = assemble(store, recorded, config, policy or Policy())
    for own_folder in (places.state, places.data, places.log):
        inputs.other_homes.refuse_symlink_into(own_folder)
    return inputs._replace(fallback_reasons=tuple(fallback_reasons))


def assemble(store: Store, recorded: RecordedInputs, config: Config, policy: Policy) -> Inputs:
    """Return the inputs for this config and policy. Without a recorded environment, this process's is used.

    A variable that the record lacks counts as not set, because the links were made without it.
    """
    if not recorded.overrides:
        recorded = recorded._replace(overrides=os.environ, on_path=agents.on_path())
    overrides = {name: recorded.overrides.get(name, "") for name in agents.overrides()}
    environment = Environment(home(), overrides, recorded.on_path)
    inputs = Inputs(
        places=store.places._replace(config=recorded.config, data=recorded.data),
        config=config,
        policy=policy,
        environment=environment,
        agents=agents.served(config, environment),
        recorded=recorded._replace(
            overrides=overrides,
            variables={**recorded.variables, **config.variables},
            config_text=config.text,
            policy_text=render_policy(policy) if policy.has_choices else "",
            connections=store.connected(),
        ),
        other_homes=_other_homes(store, config),
        machine=store.this_machine(),
    )
    return inputs._replace(warnings=tuple(_environment_warnings(store, inputs)))


def _other_homes(store: Store, config: Config) -> OtherHomes:
    """Return the earlier homes, except one in which the config names a folder by its own path."""
    paths = [root.path for root in config.roots] + [target.path for target in config.targets]
    named = [path for path in paths if not within(path, home())]
    reals = tuple(real for real in store.homes.earlier() if not any(within(path, real) for path in named))
    return OtherHomes(real_path(home()) if reals else "", reals)


def _inputs_to_go_by(store: Store, accept: Accept, remembered: RecordedInputs | None) -> RecordedInputs:
    """Return the recorded inputs, with the changes that `accept` allows. Raise for another config."""
    fresh = RecordedInputs(config=store.places.config, data=store.places.data)
    recorded = store.recorded.load()
    if not recorded.config:
        return remembered or fresh
    if recorded.config != fresh.config and real_path(recorded.config) != real_path(fresh.config):
        # A config that does not exist is more likely a typing error than a wish to remove every link.
        can_switch = os.path.exists(fresh.config) or not os.path.exists(recorded.config)
        if accept is Accept.OTHER_CONFIG or (accept is Accept.ANYTHING and can_switch):
            return fresh
        raise _mismatch(recorded.config, fresh.config, can_switch, is_daemon=remembered is not None)
    if accept is Accept.ANYTHING:
        return fresh
    if accept is Accept.ENVIRONMENT:
        variables = {name: os.environ.get(name) or value for name, value in recorded.variables.items()}
        return recorded._replace(data=fresh.data, overrides={}, variables=variables)
    return recorded


def _mismatch(recorded: str, named: str, can_switch: bool, is_daemon: bool) -> InputError:
    flag = f"--config {quote(tilde(recorded))}"
    if is_daemon:
        remedy = Remedy(
            "Start the daemon with that config",
            Command("service install", options=(("--config", tilde(recorded)),)),
        )
    elif can_switch:
        remedy = Remedy(f"Add {flag}, or switch to the other", Sync(force=True))
    else:
        remedy = Remedy(f"Add {flag}")
    ending = "." if os.path.exists(named) else ", which does not exist."
    message = f"skilld's links were made from {tilde(recorded)}, not from {tilde(named)}{ending}"
    return InputError("config-mismatch", named, message, remedy)


def _links_need_a_config(store: Store, places: Places) -> bool:
    """Tell whether there must have been a config, because the ledger has links into other roots."""
    destinations = (text for links in store.ledger.load().links.values() for text in links.values())
    need_none = {places.data, *(top for each in store.connected() for top in (each.top, each.main))}
    return any(path.startswith("/") and not within_any(path, need_none) for path in destinations)


def _vanished(code: str, path: str) -> InputError:
    state = "empty" if os.path.exists(path) else "missing"
    message = f"{tilde(path)} had content and is now {state}, so the links stay as they are."
    return InputError(code, path, message, Remedy("Restore it, or go on without it", Sync(force=True)))


def _environment_warnings(store: Store, inputs: Inputs) -> Iterator[Problem]:
    """Yield a warning for each way in which this process's environment differs from the recorded one."""
    recorded = {**dict(_overrides_that_matter(inputs)), **inputs.config.variables}
    for name, value in recorded.items():
        if (here := os.environ.get(name, "")) != value:
            yield _changed(name, here or "not set", value or "unset")
    if store.places.data != inputs.places.data:
        yield _changed("The data folder", tilde(store.places.data), tilde(inputs.places.data))
    config = inputs.places.config
    if not inputs.config.text and not os.path.exists(config) and config != default_config():
        message = f"{tilde(config)} does not exist, so the defaults apply."
        yield warning(
            "config-absent", config, message, Remedy("Check the path, or write the file", Command("init"))
        )


def _overrides_that_matter(inputs: Inputs) -> Iterator[tuple[str, str]]:
    """Yield each recorded variable whose value here would change which agents are served, or where."""
    recorded = inputs.environment
    differing = {
        name: value for name, value in recorded.variables.items() if os.environ.get(name, "") != value
    }
    if differing:
        served_here = agents.served(inputs.config, recorded._replace(variables=os.environ))
        moved = (
            name
            for name in {**inputs.agents, **served_here}
            if inputs.agents.get(name) != served_here.get(name)
        )
        names = (name for agent in moved for name in agents.registry()[agent].variables)
        yield from ((name, differing[name]) for name in names if name in differing)


def _changed(what: str, here: str, recorded: str) -> Problem:
    message = f"{what} is {here} here. skilld recorded it as {recorded}, and uses that."
    return warning(
        ENVIRONMENT_CHANGED,
        what,
        message,
        Remedy(
            RemedyStep(
                "To use this environment instead", Sync(force=True), button="Use this environment instead"
            )
        ),
    )
