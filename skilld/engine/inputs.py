"""Loads what a pass acts on, and refuses what is doubtful, as that would remove good links."""

import os
from collections.abc import Iterator
from enum import Enum, auto

from skilld import agents
from skilld.agents.model import Environment
from skilld.config import Config
from skilld.config.load import parse_config, read_config
from skilld.config.policy import Policy, parse_policy, read_policy, render_policy
from skilld.config.recorded import RecordedInputs
from skilld.engine.store import Store
from skilld.problems import InputError, Problem, SkilldError, warning
from skilld.reconcile.survey import Inputs
from skilld.system.homes import OtherHomes
from skilld.system.paths import Places, default_config, home, tilde, within, within_any
from skilld.text import quote


class Accept(Enum):
    """What may differ from the binding."""

    NOTHING = auto()
    LAST_GOOD = auto()  # the daemon and status: the last good input stands in for a doubtful one
    ENVIRONMENT = auto()  # init and service install
    OTHER_CONFIG = auto()  # commands that only look at the catalog
    ANYTHING = auto()  # sync --force


def load_inputs(
    store: Store, accept: Accept = Accept.NOTHING, remembered: RecordedInputs | None = None
) -> Inputs:
    """Raises for a doubtful config or policy. `remembered` stands in if the stored binding is lost."""
    bound = _binding_in_force(store, accept, remembered)
    places = store.places._replace(config=bound.config, data=bound.data)
    variables = {**os.environ, **bound.variables}
    may_fall_back = accept is Accept.LAST_GOOD and (remembered or store.recorded.load().config)
    unbound = not store.recorded.load().config and accept not in (Accept.ANYTHING, Accept.OTHER_CONFIG)
    fallback_reasons = []
    try:
        config = read_config(places, variables, agents.registry())
        if not config.text and (bound.config_text or (unbound and _links_need_a_config(store, places))):
            raise _vanished("config-missing", places.config)
    except SkilldError as doubt:
        if not may_fall_back:
            raise
        config = parse_config(bound.config_text, places, variables, agents.registry())
        fallback_reasons.append(doubt.problem)
    try:
        policy = read_policy(places.policy)
        if bound.policy_text and policy is None:
            raise _vanished("policy-missing", places.policy)
    except SkilldError as doubt:
        if not may_fall_back:
            raise
        policy = parse_policy(bound.policy_text, places.policy)
        fallback_reasons.append(doubt.problem)
    return assemble(store, bound, config, policy or Policy())._replace(
        fallback_reasons=tuple(fallback_reasons)
    )


def assemble(store: Store, bound: RecordedInputs, config: Config, policy: Policy) -> Inputs:
    overrides = {name: bound.overrides.get(name, os.environ.get(name, "")) for name in agents.overrides()}
    environment = Environment(home(), overrides)
    recorded = RecordedInputs(
        bound.config,
        bound.data,
        overrides,
        {**bound.variables, **config.variables},
        config.text,
        render_policy(policy) if policy.has_choices else "",
        store.connected(),
    )
    inputs = Inputs(
        places=store.places._replace(config=bound.config, data=bound.data),
        config=config,
        policy=policy,
        environment=environment,
        agents=agents.configured(config.agents, environment),
        recorded=recorded,
        other_homes=_other_homes(store, config),
    )
    return inputs._replace(warnings=tuple(_warnings(store, inputs)))


def _other_homes(store: Store, config: Config) -> OtherHomes:
    """Return the earlier homes, except one in which the config names a folder by its own path."""
    paths = [root.path for root in config.roots] + [target.path for target in config.targets]
    named = [path for path in paths if not within(path, home())]
    reals = tuple(real for real in store.homes.earlier() if not any(within(path, real) for path in named))
    return OtherHomes(os.path.realpath(home()) if reals else "", reals)


def _binding_in_force(store: Store, accept: Accept, remembered: RecordedInputs | None) -> RecordedInputs:
    fresh = RecordedInputs(store.places.config, store.places.data)
    bound = store.recorded.load()
    if not bound.config:
        return remembered or fresh
    same_config = bound.config == fresh.config or os.path.realpath(bound.config) == os.path.realpath(
        fresh.config
    )
    # A config that is not there is far likelier a slip than a wish to remove every link.
    can_switch = os.path.exists(fresh.config) or not os.path.exists(bound.config)
    if accept is Accept.ANYTHING and (same_config or can_switch):
        return fresh
    if accept is Accept.OTHER_CONFIG and not same_config:
        return fresh
    if not same_config:
        used, other = quote(tilde(bound.config)), tilde(fresh.config)
        if remembered:
            remedy = f"Start the daemon with that config:  skilld service install --config {used}"
        else:
            remedy = f"Add --config {used}" + (
                ", or switch to the other:  skilld sync --force" if can_switch else ""
            )
        raise InputError(
            "config-mismatch",
            fresh.config,
            f"skilld's links were made from {tilde(bound.config)}, not from {other}"
            + ("." if os.path.exists(fresh.config) else ", which does not exist."),
            remedy,
        )
    if accept is Accept.ENVIRONMENT:
        variables = {name: os.environ.get(name) or value for name, value in bound.variables.items()}
        return bound._replace(data=fresh.data, overrides={}, variables=variables)
    return bound


def _named_but_missing(config: str) -> bool:
    return not os.path.exists(config) and config != default_config()


def _links_need_a_config(store: Store, places: Places) -> bool:
    """For when the binding is lost: links into other roots than the default show that there was one."""
    texts = (text for links in store.ledger.load().links.values() for text in links.values())
    without_one = {places.data, *(top for each in store.connected() for top in (each.top, each.main))}
    return any(text.startswith("/") and not within_any(text, without_one) for text in texts)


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
        **{name: inputs.recorded.overrides[name] for agent in inputs.agents for name in _variables(agent)},
        **inputs.config.variables,
    }
    for name, value in recorded.items():
        if (here := os.environ.get(name, "")) != value:
            yield _changed(name, here or "not set", value or "unset")
    if store.places.data != inputs.places.data:
        yield _changed("The data folder", tilde(store.places.data), tilde(inputs.places.data))
    if not inputs.config.text and _named_but_missing(inputs.places.config):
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
