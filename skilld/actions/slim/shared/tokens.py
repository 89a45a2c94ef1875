"""Asks Claude how many tokens its list of skills costs."""

import os
from collections.abc import Mapping

from skilld.agents import registry
from skilld.checks.discovery.probe import ProbeError, ask, find_program
from skilld.reconcile.survey import Inputs
from skilld.slim.measurements import Figure, Measurement, labelled
from skilld.system.paths import real_path


def claude_tokens(inputs: Inputs) -> dict[str, int] | None:
    """Start Claude, and return the tokens of each skill's entry, by the skill's real folder.

    Return None if Claude is not served, is not installed or gives no answer.
    """
    claude = registry()["claude"]
    program = find_program(claude)
    if "claude" not in inputs.agents or not program:
        return None
    timeout = inputs.config.discovery.timeout
    try:
        answer = ask(claude, program, inputs.environment, inputs.places.cache, timeout)
    except ProbeError:
        return None
    return {
        real_path(os.path.dirname(skill.path)): skill.tokens
        for skill in answer.skills
        if skill.path and isinstance(skill.tokens, int)
    }


def total_tokens(tokens: Mapping[str, int] | None) -> Figure:
    """Add up a result of `claude_tokens`."""
    return labelled(None if tokens is None else sum(tokens.values()), Measurement.EXACT)
