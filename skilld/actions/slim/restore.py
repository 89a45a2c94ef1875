"""`slim restore`: brings a skill back, for the current project or everywhere."""

import os
import time
from typing import NamedTuple

from skilld.actions.operations import Committed, choice, choose
from skilld.actions.slim.shared.placements import source_and_placement, with_placements
from skilld.config.policy import Place
from skilld.engine.status import link_states
from skilld.engine.store import Store
from skilld.git.commands import top_of
from skilld.library.operation import Operation
from skilld.problems import SkilldError
from skilld.reconcile.survey import Survey
from skilld.slim.projects import checked_project

_KEPT_RESTORE_TIMES = 20


class RestoreResult(NamedTuple):
    change: Committed
    is_linked: bool  # False if the skill is placed, but one of its links could not be made


def restore(store: Store, name: str, everywhere: bool) -> RestoreResult:
    """Place the skill in the current project or everywhere, and record when it was needed.

    Its trigger shell is removed in both cases, as Claude would prefer the shell to the project's skill.
    """
    current_project = top_of(".") or os.getcwd()

    def propose(survey: Survey) -> Operation:
        source, old = source_and_placement(survey, name)
        if old is None or old.place is Place.GLOBAL:
            message = f"{source.name} is global already."
            raise SkilldError("not-placed", name, message, "There is nothing to restore.")
        projects: tuple[str, ...] = ()
        if not everywhere:
            project = checked_project(source.name, current_project, "Run this in a project, or add --global.")
            projects = tuple(dict.fromkeys((*old.projects, project)))
        now = round(time.time(), 3)
        new = old._replace(
            place=Place.GLOBAL if everywhere else Place.PROJECT,
            projects=projects,
            triggers=(),
            since=now,
            triggered=(*old.triggered, now)[-_KEPT_RESTORE_TIMES:],
        )
        policy = with_placements(survey.inputs.policy, {source.name: new})
        return choice(f"slim restore {source.name}", survey, policy, [source.name])

    change = choose(store, propose)
    return RestoreResult(change, _is_linked(change.outcome.survey, name))


def _is_linked(survey: Survey, name: str) -> bool:
    """Tell whether the skill belongs in at least one folder, and is in all of those."""
    states = {state for _, _, state in link_states(survey, name)}
    # The survey was taken at the start of the pass, which has made the `pending` links since.
    return bool(states) and states <= {"linked", "resident", "pending"}
