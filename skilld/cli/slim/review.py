"""`skilld slim review`."""

import argparse
from collections import Counter

from skilld.cli import output
from skilld.cli.common import (
    open_store,
)
from skilld.cli.pages import add_page_flags, announcer
from skilld.engine.inputs import load_inputs
from skilld.problems import InputError
from skilld.slim.decisions import DECISIONS, Review, reviewing
from skilld.slim.documents import SlimFolders
from skilld.slim.language import language, say

DESCRIPTION = "Decide where each skill goes, on a local page or with flags. It only saves your decisions."
EXAMPLE = """skilld slim review
skilld slim review --set pdf=trigger:pdf,form --set deploy=project:~/src/shop --complete"""


def configure(parser: argparse.ArgumentParser) -> None:
    flags = {
        "--set": ("NAME=PLACE", "global, undecided, project:PATH[,PATH] or trigger:WORD,WORD"),
        "--critical": ("NAME", "mark a skill as rare but critical"),
        "--confirm": ("NAME", "the second confirmation, to move a critical skill"),
        "--plugin": ("ID=on|off", "switch a whole plugin"),
    }
    for flag, (metavar, text) in flags.items():
        parser.add_argument(flag, metavar=metavar, action="append", default=[], help=text)
    parser.add_argument("--complete", action="store_true", help="mark the review as complete, and no more")
    add_page_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    slim_folders, lang = SlimFolders(load_inputs(open_store(arguments)).places), language(arguments.lang)
    review = Review(slim_folders, arguments.profile)
    if arguments.set or arguments.critical or arguments.plugin or arguments.complete:
        with reviewing(slim_folders, arguments.profile) as review:
            _change(review, arguments)
    elif not arguments.json:
        from skilld.web.review import ReviewPage
        from skilld.web.server import serve

        page = ReviewPage(slim_folders, arguments.profile, lang)
        serve("review", page.reads, page.writes, arguments.port, announcer(arguments))
        return 0
    if arguments.json:
        output.json({"file": review.path, **review.document()})
        return 0
    tally = Counter(row["decision"] for row in review.decisions.values())
    output.line(say(lang, "page.completed" if review.complete else "page.saved"))
    output.line(", ".join(f"{say(lang, key)}: {tally[key]}" for key in DECISIONS))
    return 0


def _change(review: Review, arguments: argparse.Namespace) -> None:
    for key in (key for name in arguments.critical for key in review.called(name)):
        review.mark_critical(key, True)
    for setting in arguments.set:
        name, equals, place = setting.partition("=")
        if not equals:
            raise InputError(
                "usage", setting, f"--set {setting} has no `=`.", "Write it like this:  --set pdf=global"
            )
        decision, _, values = place.partition(":")
        for key in review.called(name):
            review.decide(key, decision, values.split(","), confirmed=name in arguments.confirm)
    for setting in arguments.plugin:
        review.switch_plugin(*setting.rpartition("=")[::2])
    review.complete |= arguments.complete
