"""`slim review`: takes decisions from its flags, or serves the review page if it has none."""

import argparse
import os
from collections import Counter
from collections.abc import Collection

from skilld.base.paths import absolute
from skilld.base.problems import InputError
from skilld.links.inputs import load_inputs
from skilld.slim.choices import DECISIONS, Choice, project_path, projects_called, split_projects
from skilld.slim.decisions import SkillReview, reviewing
from skilld.slim.documents import as_document, stage_command, stage_language
from skilld.slim.language import say
from skilld.slim.triggers import split_words
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store, survey_now
from skilld.terminal.pages import add_page_flags, announcer

_REPEATABLE_FLAGS = {
    "--set": (
        "NAME=PLACE",
        "PLACE is global, on-demand, undecided, project:NAME,PATH or trigger[:WORD,WORD]",
    ),
    "--critical": ("NAME", "mark a skill as rarely used but critical"),
    "--confirm": ("NAME", "confirm that this critical skill may leave the global list"),
    "--plugin": ("ID=on|off", "switch a whole plugin on or off"),
}


def _configure_review(parser: argparse.ArgumentParser) -> None:
    for flag, (metavar, text) in _REPEATABLE_FLAGS.items():
        parser.add_argument(flag, metavar=metavar, action="append", default=[], help=text)
    parser.add_argument(
        "--complete", action="store_true", help="mark the review as complete; this applies nothing"
    )
    add_page_flags(parser)


def _run_review(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    inputs = load_inputs(store)
    review = SkillReview(inputs, arguments.profile)  # without an audit, this raises before a page opens
    lang = stage_language(inputs.places, arguments.profile, arguments.lang)
    if arguments.set or arguments.critical or arguments.plugin or arguments.complete:
        with reviewing(inputs, arguments.profile) as review:
            _take_flags(review, arguments)
    elif not arguments.json:
        # The web server is slow to import, and no other stage needs it, not even the daemon's recheck.
        from skilld.slim.review_page import ReviewPage
        from skilld.web.server import serve

        page = ReviewPage(store, arguments.profile, lang)
        serve("review", page.reads, page.writes, arguments.port, announcer(arguments))
        return 0
    if arguments.json:
        output.json({"file": review.path, **as_document(review.content())})
        return 0
    for name in (each.partition("=")[0] for each in arguments.set if each.endswith("=trigger")):
        output.line(f"{name}=trigger:{','.join(review.triggers_for(review.id_of(name)))}")
    counts = Counter(row.choice.decision for row in review.rows.values())
    next_command = stage_command("plan", arguments.profile)
    output.line(say(lang, "review.completed" if review.complete else "review.saved", command=next_command))
    output.line(", ".join(f"{say(lang, decision)}: {counts[decision]}" for decision in DECISIONS))
    return 0


def _take_flags(review: SkillReview, arguments: argparse.Namespace) -> None:
    # The marks come first, so that they protect against the choices that come with them.
    for name in arguments.critical:
        review.mark_critical(review.id_of(name), True)
    for setting in arguments.set:
        _decide(review, setting, arguments.confirm)
    for setting in arguments.plugin:
        plugin_id, _, state = setting.rpartition("=")
        review.switch_plugin(plugin_id, state)
    if arguments.complete:
        review.check_ready_to_plan(survey_now(arguments))
        review.complete = True


def _decide(review: SkillReview, setting: str, confirmed_names: Collection[str]) -> None:
    """Record a choice that is written NAME=DECISION[:VALUE,VALUE], or raise if it cannot be carried out."""
    name, equals, place = setting.partition("=")
    if not equals:
        remedy = "Write it like this:  --set pdf=global"
        raise InputError("usage", setting, f"--set {setting} has no `=`.", remedy)
    decision, _, values = place.partition(":")
    skill_id = review.id_of(name)
    projects = (_typed_project(review, text) for text in split_projects(values) if decision == "project")
    was_confirmed = any(row.confirmed and row.choice.decision == decision for row in review.copies(skill_id))
    choice = Choice.of(decision, list(projects), split_words(values) or review.triggers_for(skill_id))
    review.choose(skill_id, choice, confirmed=was_confirmed or name in confirmed_names)
    review.check(review.rows[skill_id])


def _typed_project(review: SkillReview, text: str) -> str:
    """Return the project's path. In a terminal, a text that names no project may be a relative path."""
    known_projects = review.known_projects()
    is_relative_path = not projects_called(text, known_projects) and os.path.isdir(text)
    return project_path(absolute(text) if is_relative_path else text, known_projects)


REVIEW_COMMAND = Subcommand(
    description="Decide where each skill goes, on a local page or with flags. It only saves your decisions.",
    example="""skilld slim review
skilld slim review --set xlsx=trigger   # with the suggested words
skilld slim review --set pdf=trigger:pdf,form --set deploy=project:~/src/shop --complete""",
    configure=_configure_review,
    run=_run_review,
)
