"""`skilld slim`: hands each stage to its module."""

import argparse

from skilld.slim.apply import APPLY_COMMAND
from skilld.slim.audit import AUDIT_COMMAND
from skilld.slim.delete import DELETE_COMMAND
from skilld.slim.documents import DEFAULT_PROFILE
from skilld.slim.fit import FIT_COMMAND
from skilld.slim.language import LANGUAGES
from skilld.slim.plan import PLAN_COMMAND
from skilld.slim.recheck import RECHECK_COMMAND
from skilld.slim.restore import RESTORE_COMMAND
from skilld.slim.review import REVIEW_COMMAND
from skilld.slim.usage import USAGE_COMMAND
from skilld.terminal.arguments import Subcommand, add_json, subcommand

_STAGES = {
    "fit": FIT_COMMAND,
    "audit": AUDIT_COMMAND,
    "usage": USAGE_COMMAND,
    "review": REVIEW_COMMAND,
    "plan": PLAN_COMMAND,
    "apply": APPLY_COMMAND,
    "restore": RESTORE_COMMAND,
    "delete": DELETE_COMMAND,
    "recheck": RECHECK_COMMAND,
}


def _configure_slim(parser: argparse.ArgumentParser) -> None:
    stages = parser.add_subparsers(dest="stage", metavar="STAGE", required=True)
    for name, command in _STAGES.items():
        stage = subcommand(stages, name, command.description, command.example)
        command.configure(stage)
        if name in ("audit", "review", "plan", "apply"):
            stage.add_argument(
                "--lang", choices=LANGUAGES, help="the language; later stages keep it (default: the locale's)"
            )
            stage.add_argument(
                "--profile", default=DEFAULT_PROFILE, help="the name of a separate set of decisions"
            )
        add_json(stage)


def _run_slim(arguments: argparse.Namespace) -> int:
    return _STAGES[arguments.stage].run(arguments)


SLIM_COMMAND = Subcommand(
    description="""Give each skill a place: global, chosen projects, behind a trigger shell, or on demand.
A trigger shell is a short stand-in that tells the agent to ask you before it loads the skill.
`fit` is one step by itself. You start each other stage yourself, and none starts the next one.""",
    example="""skilld slim fit
skilld slim audit
skilld slim review""",
    configure=_configure_slim,
    run=_run_slim,
)
