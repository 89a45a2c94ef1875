"""`skilld slim review`: takes decisions from its flags, or serves the review page if it has none."""

import argparse
from collections import Counter
from collections.abc import Iterator

from skilld.base.problems import InputError
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from skilld.slim.decisions import SkillReview
from skilld.slim.documents import SlimFolders, stage_command
from skilld.slim.formats import DECISIONS
from skilld.slim.language import say
from skilld.slim.reviewing import SkillChoice, save_choices
from skilld.slim.stages import stage_language
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store
from skilld.terminal.pages import add_page_flags, announcer


def _configure_review(parser: argparse.ArgumentParser) -> None:
    repeatable_flags = {
        "--set": (
            "NAME=PLACE",
            "PLACE is global, undecided, project:NAME,PATH or trigger:WORD,WORD",
        ),
        "--critical": ("NAME", "mark a skill as rarely used but critical"),
        "--confirm": ("NAME", "confirm that this critical skill may leave the global list"),
        "--plugin": ("ID=on|off", "switch a whole plugin on or off"),
    }
    for flag, (metavar, text) in repeatable_flags.items():
        parser.add_argument(flag, metavar=metavar, action="append", default=[], help=text)
    parser.add_argument(
        "--complete", action="store_true", help="mark the review as complete; this applies nothing"
    )
    add_page_flags(parser)


def _run_review(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    places = load_inputs(store).places
    # Without an audit, this raises before a page opens.
    review = SkillReview(SlimFolders(places), arguments.profile)
    lang = stage_language(places, arguments.profile, arguments.lang)
    if arguments.set or arguments.critical or arguments.plugin or arguments.complete:
        review = save_choices(
            store,
            arguments.profile,
            critical_names=arguments.critical,
            choices=_parse_choices(arguments.set, arguments.confirm),
            plugin_states=map(_parse_plugin_state, arguments.plugin),
            complete=arguments.complete,
        )
    elif not arguments.json:
        _serve_page(store, lang, arguments)
        return 0
    if arguments.json:
        output.json({"file": review.path, **review.to_json()})
        return 0
    counts = Counter(row["decision"] for row in review.decisions.values())
    next_command = stage_command("plan", arguments.profile)
    output.line(say(lang, "review.completed" if review.complete else "review.saved", command=next_command))
    output.line(", ".join(f"{say(lang, decision)}: {counts[decision]}" for decision in DECISIONS))
    return 0


def _parse_choices(settings: list[str], confirmed_names: list[str]) -> Iterator[SkillChoice]:
    """Parse each NAME=DECISION[:VALUE,VALUE] of `--set`."""
    for setting in settings:
        name, equals, place = setting.partition("=")
        if not equals:
            remedy = "Write it like this:  --set pdf=global"
            raise InputError("usage", setting, f"--set {setting} has no `=`.", remedy)
        decision, _, values = place.partition(":")
        yield SkillChoice(name, decision, values, confirmed=name in confirmed_names)


def _parse_plugin_state(setting: str) -> tuple[str, str]:
    plugin_id, _, state = setting.rpartition("=")
    return plugin_id, state


def _serve_page(store: Store, lang: str, arguments: argparse.Namespace) -> None:
    # The web server is slow to import, and no other stage needs it, not even the daemon's recheck.
    from skilld.slim.review_page import ReviewPage
    from skilld.web.server import serve

    page = ReviewPage(store, arguments.profile, lang)
    serve("review", page.reads, page.writes, arguments.port, announcer(arguments))


REVIEW_COMMAND = Subcommand(
    description="Decide where each skill goes, on a local page or with flags. It only saves your decisions.",
    example="""skilld slim review
skilld slim review --set pdf=trigger:pdf,form --set deploy=project:~/src/shop --complete""",
    configure=_configure_review,
    run=_run_review,
)
