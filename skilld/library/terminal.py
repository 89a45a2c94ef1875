"""Carries out a library command's request, and asks at the terminal whatever comes up on the way."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from skilld.base.clock import parse_duration
from skilld.base.files import make_private_folder, read_file, read_if_there
from skilld.base.lines import Style
from skilld.base.paths import Places, tilde
from skilld.base.problems import InputError, Remedy, SkilldError
from skilld.base.requests import Add, Adopt, Command, Edit, Resolve, Update
from skilld.base.text import join_words, one_line, some_of
from skilld.checks.capabilities.model import kinds_text
from skilld.journal.keys import KeyedChange
from skilld.library.fetching.fetcher import DEFAULT_TIMEOUT
from skilld.library.fetching.offers import Offer
from skilld.library.merging import Side, conflict_regions
from skilld.library.proposing import Change, LibraryRequest, Updates, User, open_context, propose
from skilld.library.updating import SkillUpdate
from skilld.operations.operation import DifferingCopies, Operation
from skilld.skills import SKILL_FILE
from skilld.terminal import output
from skilld.terminal.arguments import open_store
from skilld.terminal.asking import agrees, ask, can_ask
from skilld.terminal.proposals import (
    apply_and_report,
    confirm_and_apply,
    confirm_operation,
    print_diff,
    print_proposal,
    stdout_unless_json,
)

_MOST_SHOWN = 40


def run_request(arguments: argparse.Namespace, request: LibraryRequest) -> int:
    """Propose, show, ask, commit and report. Returns the exit code."""
    store = open_store(arguments)
    with ExitStack() as stack:
        user = Terminal(arguments, request, store.places, stack)
        context = stack.enter_context(open_context(store, user, request))
        operation = propose(request, context)
        code = (apply_and_report if user.has_agreed else confirm_and_apply)(arguments, store, operation)
        for name in operation.names:
            for path in user.drafts.pop(name, {}).values():
                _discard_draft(path)
        for act in context.afterwards:
            act()
        return code


def print_new(offers: Sequence[Offer]) -> None:
    """Print one line for each source that has gained skills."""
    by_source: dict[str, list[str]] = {}
    for offer in offers:
        by_source.setdefault(offer.origin.short, []).append(offer.name)
    for source, names in by_source.items():
        output.line(f"New in {source}: {some_of(list(dict.fromkeys(names)), 8)}.")


def usage_error(command: str, message: str) -> InputError:
    return InputError("usage", command, message, Remedy("See", Command(f"{command} --help")))


class Onlooker(User):
    """A user who sees each transfer's progress, and is asked nothing."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.timeout = getattr(arguments, "timeout", self.timeout)
        self.verbose = getattr(arguments, "verbose", False)
        self.meter = output.meter


class Terminal(Onlooker):
    """Asks the user, unless a flag has the answer or there is no terminal."""

    still_sees_diffs = True

    def __init__(
        self, arguments: argparse.Namespace, request: LibraryRequest, places: Places, stack: ExitStack
    ) -> None:
        super().__init__(arguments)
        self._arguments, self._request, self._places, self._stack = arguments, request, places, stack
        self._only_safe = isinstance(request, Update) and request.safe
        self._shows_diff = getattr(arguments, "diff", False)
        self._can_ask = can_ask() and not arguments.yes
        self._reviews_updates = self._can_ask and not self._only_safe and arguments.expect is None
        self.wants_diff = self._shows_diff or arguments.json
        self.how_to_merge = (
            f"For an editor, run it on a terminal without {'--safe' if self._only_safe else '--yes'}."
        )
        self.has_agreed = False  # in the course of choosing among updates
        self.drafts: dict[str, dict[str, str]] = {}  # of the merges, by the skill and then by the file
        stack.callback(self._name_kept_drafts)

    def _name_kept_drafts(self) -> None:
        for path in (path for paths in self.drafts.values() for path in paths.values()):
            output.line(f"Your draft is kept:  {tilde(path)}", stream=sys.stderr)

    def text(self, start: bytes, request: Add | Edit) -> bytes:
        return self._stack.enter_context(_drafted(request, self._places, start))

    def copy_to_keep(self, differing: DifferingCopies) -> str | None:
        if self._arguments.yes and isinstance(self._request, Adopt | Resolve) and self._request.all:
            return None
        numbered = {str(number): copy for number, copy in enumerate(differing.copies, 1)}
        with stdout_unless_json(self._arguments):
            output.heading(f"The copies of {differing.name} differ")
            for copy in differing.copies:
                print_diff(copy.diff)
            for number, copy in numbered.items():
                changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(copy.changed))
                output.line(f"  {number}. {', '.join(map(tilde, copy.paths))} (changed {changed})")
        if not self._can_ask:
            return None
        answer = _one_of("Which one stays? The others go to the trash.", [*numbered, "skip"])
        return numbered[answer].paths[0] if answer in numbered else None

    def side_to_keep(self, file: str, change: KeyedChange) -> Side | None:
        with stdout_unless_json(self._arguments):
            output.heading(f"Both machines have changed {'.'.join(change.key)} in {file}")
            for side, value in ((Side.MINE, change.old), (Side.THEIRS, change.new)):
                output.line(f"  {side}: {'removed' if value is None else json.dumps(value, sort_keys=True)}")
        question = "Keep [m]ine, take [t]heirs, or skip the file?"
        choice = _one_of(question, [*Side, "skip"]) if self._can_ask else "skip"
        return None if choice == "skip" else Side(choice)

    def keeps_link(self, name: str, checkout: str) -> bool:
        question = (
            f"{name} is a link into {tilde(checkout)}. Keep it a link, so that it follows your work there?"
        )
        return self._can_ask and agrees(question)

    def pick(self, offers: Sequence[Offer]) -> Sequence[Offer]:
        with stdout_unless_json(self._arguments):
            return _pick(offers) if self._can_ask else ()

    def choose_updates(self, updates: Updates) -> Operation:
        """Show the updates, and return those that the user agrees to. Raise if they decline."""
        operation = updates.whole
        with stdout_unless_json(self._arguments):
            print_proposal(self._arguments, operation if self._shows_diff else operation._replace(diff=()))
            print_new(updates.new)
            has_new_version = any(each.update for each in updates.changes)
            if has_new_version and self._reviews_updates and operation.changes_something:
                operation = updates.operation(_chosen_changes(updates.changes))
            else:
                confirm_operation(self._arguments, operation, needs_yes=not self._only_safe)
        self.has_agreed = True
        return operation

    def settle(self, update: SkillUpdate) -> SkillUpdate:
        """Ask how to resolve a skill's conflicts, and return the update with them resolved, or as it is."""
        if not self._reviews_updates:
            return update
        with stdout_unless_json(self._arguments):
            _print_conflicts(update)
        can_edit = update.conflicts_only_in_lines
        choices = ["theirs", "mine", *(["editor"] if can_edit else []), "skip"]
        question = f"Take [t]heirs, keep [m]ine, {'open an [e]ditor, ' if can_edit else ''}or skip it?"
        while (choice := _one_of(question, choices)) == "editor":
            try:
                resolved = {name: self._edited(update, name) for name in update.conflicts}
            except SkilldError as failure:
                output.line(failure.problem.message, stream=sys.stderr)
            else:
                return update.merged(None, resolved)
        return update if choice == "skip" else update.merged(Side(choice))

    def _edited(self, update: SkillUpdate, name: str) -> bytes:
        """Open a file that has a conflict in the editor, and return its text. Raise if a marker is left."""
        drafts = self.drafts.setdefault(update.version.source.name, {})
        if name not in drafts:
            drafts[name] = _new_draft(self._places, os.path.basename(name), update.conflicts[name] or b"")
        _run_editor(drafts[name])
        update.merge.refuse_markers(name, text := read_file(drafts[name]))
        return text


def _one_of(question: str, choices: Sequence[str]) -> str:
    """Ask until the answer is the start of a choice. No answer means the last choice."""
    shortest = choices if choices[0].isdecimal() else [each[0] for each in choices]
    while answer := ask(f"{question} [{choices[-1]}]").lower():
        if choice := next((each for each in choices if each.startswith(answer)), None):
            return choice
        output.line(f"Answer {join_words(shortest, 'or')}.", stream=sys.stderr)
    return choices[-1]


def _print_conflicts(update: SkillUpdate) -> None:
    """Print the lines of each conflict, without the changes that merge by themselves."""
    for name, text in sorted(update.conflicts.items()):
        for number, lines in conflict_regions(text or b""):
            output.heading(f"{update.version.folder}/{name}:{number}")
            for line in lines:
                is_marker = line.startswith(("<<<<<<<", "=======", ">>>>>>>"))
                output.verbatim(line, Style.WARN if is_marker else None)
    output.line(("conflict", Style.WARN), f" {update.version.folder}: {update.conflict_text()}")


def _chosen_changes(changes: Sequence[Change]) -> list[Change]:
    """Ask about each update that gains something, and then about all the other changes together."""
    remarks = [each for each in changes if not (each.update or each.part.changes_something)]
    gaining = [each for each in changes if each.update and each.part.gains]
    others = [each for each in changes if each not in remarks and each not in gaining]
    taken = list(filter(_is_gain_wanted, gaining))
    if others:
        names = some_of([name for each in others for name in each.part.names], 8)
        question = f"Take the rest ({names})?" if gaining else "Take all of this?"
        answer = ask(f"{question} Or answer o to go one by one, and see each diff. [y/N]").lower()
        if answer in ("y", "yes", "a", "all"):
            taken += others
        elif answer.startswith("o"):
            taken += filter(_is_wanted, others)
    if not taken:
        raise SkilldError("declined", "command", "Nothing was changed.", "Answer y to go ahead.")
    return [*taken, *remarks]


def _is_gain_wanted(change: Change) -> bool:
    kinds = kinds_text([gain for _, gain in change.part.gains])
    answer = ask(f"{change.part.names[0]} gains {kinds}. Take it? Or answer d to see the diff. [y/N]")
    return _is_wanted(change) if answer.lower().startswith("d") else answer.lower() in ("y", "yes")


def _is_wanted(change: Change) -> bool:
    if change.update:
        with output.paged():
            print_diff(change.update.diff())
    output.lines(change.part.lines)
    return agrees(f"Take {change.part.names[0]}?")


def add_timeout(parser: argparse.ArgumentParser) -> None:
    def seconds(text: str) -> float:
        if not (value := parse_duration(text)) or value > 86400:
            raise argparse.ArgumentTypeError(f"{text} is not a duration such as 90s or 10m")
        return value

    parser.add_argument(
        "--timeout", metavar="D", type=seconds, default=DEFAULT_TIMEOUT, help="for each fetch (default: 2m)"
    )


@contextmanager
def _drafted(request: Add | Edit, places: Places, start: bytes) -> Iterator[bytes]:
    """Yield the new text. If the command then fails or is declined, keep what was typed or piped in a file.

    The editor opens with `start`.
    """
    if request.file is not None and request.file != "-":
        with open(os.path.expanduser(request.file), "rb") as file:
            content = file.read()
        yield content
        return
    piped = b"" if can_ask() and request.file is None else sys.stdin.buffer.read()
    name = os.path.basename(os.path.normpath(getattr(request, "path", None) or SKILL_FILE))
    path = _new_draft(places, name, piped or start)
    keep = False
    try:
        if not piped and request.file is None:
            _run_editor(path)
        yield b"" if request.file == "-" and not piped else read_if_there(path) or b""
    except BaseException:
        keep = read_if_there(path) not in (start, b"", None)
        raise
    finally:
        if keep:
            again = request._replace(file=tilde(path))
            output.line(f"Your draft is kept. Go on with:  {again}", stream=sys.stderr)
        else:
            _discard_draft(path)


def _new_draft(places: Places, name: str, content: bytes) -> str:
    """Write a file for the user to edit, and return its path."""
    # Not in a temporary folder, which a crash or a reboot would clear.
    make_private_folder(f"{places.data}/drafts")
    path = f"{tempfile.mkdtemp(dir=f'{places.data}/drafts')}/{name}"
    with open(path, "xb") as file:
        file.write(content)
    return path


def _discard_draft(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
        os.rmdir(os.path.dirname(path))


def _run_editor(path: str) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("vi" if can_ask() else "")
    remedy = "Set $EDITOR, or give the text with --file or on standard input."
    if not editor:
        raise SkilldError("no-text", "editor", "There is no text, and no terminal for an editor.", remedy)
    # Through a shell, as git does: $EDITOR may have arguments.
    code = subprocess.run(["/bin/sh", "-c", f'{editor} "$@"', "editor", path]).returncode
    if code != 0:
        raise SkilldError("editor-failed", editor, f"The editor, {editor}, exited with {code}.", remedy)


def offer_json(offer: Offer) -> dict[str, object]:
    return {
        "name": offer.name,
        "description": offer.description,
        "path": offer.origin.path,
        "plugin": offer.plugin or None,
        "offered": not (offer.withheld or offer.fault),
        "note": _note(offer) or None,
    }


def _note(offer: Offer) -> str:
    if offer.fault:
        return offer.fault.problem.message
    return "a plugin in another repository" if offer.unfetched else offer.withheld


def print_offers(offers: Sequence[Offer], numbers: Sequence[int] = ()) -> None:
    """Print a table of the offers, each with its number if those are given."""
    columns = {
        "#": [str(number) for number in numbers],
        "NAME": [offer.name for offer in offers],
        "PLUGIN": [offer.plugin for offer in offers],
    }
    columns = {header: cells for header, cells in columns.items() if any(cells)}
    columns["DESCRIPTION"] = [
        (f"[{_note(offer)}] " if _note(offer) else "") + one_line(offer.description) for offer in offers
    ]
    output.table(list(columns), list(zip(*columns.values(), strict=True)))


def _pick(offers: Sequence[Offer]) -> list[Offer]:
    """Ask which of the offers to install. Raise if the user picks none."""
    answer = "/"
    while answer:
        if answer.startswith("/"):
            _show_matches(offers, answer[1:].casefold().split())
        elif picked := _picked(offers, answer):
            return picked
        answer = ask("Which? Give numbers such as 1 3-5, names, plugins or `all`; or /WORD to search. [none]")
    raise SkilldError("declined", "command", "Nothing was installed.", "Pick at least one skill.")


def _show_matches(offers: Sequence[Offer], words: Sequence[str]) -> None:
    matches = {
        number: offer
        for number, offer in enumerate(offers, 1)
        if all(word in f"{offer.name} {offer.plugin} {offer.description}".casefold() for word in words)
    }
    numbers = list(matches)[:_MOST_SHOWN]
    if numbers:
        print_offers([matches[number] for number in numbers], numbers)
    else:
        output.line("Nothing matches.")
    if hidden := len(matches) - len(numbers):
        output.line(f"... and {hidden:,} more. Search with /WORD, or see them all with --list.")


def _picked(offers: Sequence[Offer], answer: str) -> list[Offer]:
    """Return the offers that an answer means. If a word of it means none, say so and return nothing."""
    picked: list[Offer] = []
    for word in answer.replace(",", " ").split():
        if numbers := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", word):
            first, last = int(numbers[1]), int(numbers[2] or numbers[1])
            meant = list(offers[first - 1 : last]) if first >= 1 and last <= len(offers) else []
        else:
            meant = [offer for offer in offers if offer.is_called(word)]
            meant = meant or [offer for offer in offers if word.lower() == "all" or offer.plugin == word]
        if not meant:
            output.line(f"{word} is not in the list.")
            return []
        picked += meant
    return picked
