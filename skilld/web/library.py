"""Answers the requests of the library page."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from skilld.actions import switching
from skilld.actions.library import apply_proposal, open_library
from skilld.agents import title
from skilld.catalog import Entry
from skilld.checks.discovery.matrix import matrix
from skilld.engine.inputs import load_inputs
from skilld.engine.status import build_status
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.events.describe import dated
from skilld.events.read import LogReader, Query
from skilld.library import adoption, authoring, installing, journal, undoing
from skilld.library.proposal import LibraryContext, Proposal
from skilld.library.search import search
from skilld.library.sources.fetcher import DEFAULT_TIMEOUT, Fetcher
from skilld.library.sources.locating import locate
from skilld.problems import InputError, SkilldError
from skilld.system.paths import Places, tilde
from skilld.text import printable, wide_encoding
from skilld.web.server import Fields, Handler

_MOST_WAITING = 4
_FEED = 100


@contextmanager
def _no_meter(_: str) -> Iterator[Callable[[int, int | None], None]]:
    yield lambda *_: None


def _fetcher(context: LibraryContext) -> Fetcher:
    return Fetcher(context, DEFAULT_TIMEOUT, _no_meter)


class LibraryPage:
    """The page's handlers. As in a command, a change has two steps: the proposal, and then the yes."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._waiting: dict[str, tuple[Proposal, ExitStack]] = {}
        self._lock = threading.Lock()
        self.reads: dict[str, Handler] = {
            "state": self._state,
            "matrix": self._matrix,
            "text": self._text,
            "search": self._search,
            "events": self._events,
        }
        self.writes: dict[str, Handler] = {
            "propose": self._propose,
            "confirm": self._confirm,
            "switch": self._switch,
        }

    @property
    def _store(self) -> Store:
        """Return a new store each time, as requests run on several threads."""
        return Store(self._places)

    def close(self) -> None:
        for _, scratch in self._waiting.values():
            scratch.close()

    def _state(self, _: Fields) -> dict[str, object]:
        status = build_status(self._store)
        survey = status.survey
        found = [
            {
                **each._asdict(),
                "place": tilde(each.path),
                "state": "found",
                "root": "",
                "managed": False,
                "warnings": [],
            }
            for each in (survey.found if survey else ())
        ]
        cards = [*map(_card, survey.catalog.entries if survey else ()), *found]

        try:
            last = journal.next_to_undo(survey.inputs.places.trash) if survey else None
            undo = last.command if last else None
        except SkilldError:  # the button stays, and tells why when it is pressed
            undo = "unknown"
        return {
            "daemon": status.daemon.running,
            "pending": status.pending,
            "roots": [root.name for root in survey.inputs.config.roots] if survey else [],
            "catalogs": [catalog.name for catalog in survey.inputs.config.catalogs] if survey else [],
            "skills": [
                {**card, "adoptable": survey and survey.can_adopt(str(card["name"]), str(card["path"]))}
                for card in cards
            ],
            "checks": [
                {
                    "name": name,
                    "lines": [result.describe() for result in state.results] or [state.without_result],
                }
                for name, state in status.checks.items()
            ],
            "problems": [problem.to_json() for problem in status.problems],
            "undo": undo,
        }

    def _matrix(self, _: Fields) -> dict[str, object]:
        store = self._store
        survey = take_survey(load_inputs(store), store)
        sources = sorted(survey.catalog.effective, key=lambda source: source.name.casefold())
        cells = matrix(survey, store, sources)
        rows = [
            {
                "name": source.name,
                "cells": [{"state": c.state, "reason": c.reason} for c in cells[source.path].values()],
            }
            for source in sources
        ]
        return {"agents": list(map(title, survey.inputs.agents)), "rows": rows}

    def _text(self, fields: Fields) -> dict[str, object]:
        if not fields.optional("path"):
            return {"text": authoring.skill_template("my-skill").decode(), "digest": None}
        with open_library(self._store) as context:
            before = authoring.original(context, fields.text("name"), fields.text("path"))
        return {"text": _editable(before), "digest": before.digest}

    def _search(self, fields: Fields) -> dict[str, object]:
        with open_library(self._store) as context:
            matches, problems = search(context, _fetcher(context), [fields.text("words")], local_only=False)
        results = [match._asdict() for match in matches if not match.local]
        return {"results": results, "problems": [problem.to_json() for problem in problems]}

    def _events(self, _: Fields) -> dict[str, object]:
        with LogReader(self._places.events) as log:
            records = log.history(Query(), _FEED)
        return {
            "events": [
                {"text": dated(each), "level": each.get("level"), "at": each["timestamp"]} for each in records
            ]
        }

    def _propose(self, fields: Fields) -> dict[str, object]:
        with ExitStack() as stack:
            proposal = _proposal(stack.enter_context(open_library(self._store)), fields)
            key = secrets.token_hex(8)
            with self._lock:
                self._waiting[key] = proposal, stack.pop_all()
                if len(self._waiting) > _MOST_WAITING:
                    _, oldest_scratch = self._waiting.pop(next(iter(self._waiting)))
                    oldest_scratch.close()
        return {
            "id": key if proposal.changes_something else None,
            "lines": [
                *map(printable, proposal.lines),
                *(printable(f"Skipped {name}: {why}") for name, why in proposal.skipped),
            ],
            "diff": _visible(proposal.diff),
            "notes": [
                f"{tilde(each.path)}:{each.line}: {each.message} {each.remedy}" for each in proposal.notes
            ]
            + [
                f"{tilde(each.path)}:{each.line}: {each.message}. {each.remedy}" for each in proposal.findings
            ],
            # These are the skills whose copies differ. The field keeps the name that it was released with.
            "dilemmas": [
                {
                    "name": each.name,
                    "copies": [
                        {"path": c.paths[0], "label": ", ".join(map(tilde, c.paths)), "changed": c.changed}
                        for c in each.copies
                    ],
                    "diff": _visible(tuple(line for copy in each.copies for line in copy.diff)),
                }
                for each in proposal.differing_copies
            ],
        }

    def _confirm(self, fields: Fields) -> dict[str, object]:
        with self._lock:
            waiting = self._waiting.pop(fields.text("id"), None)
        if waiting is None:
            raise SkilldError("expired", "proposal", "That proposal is no longer open.", "Start again.")
        proposal, scratch = waiting
        with scratch:
            apply_proposal(self._store, proposal)
        return {"done": proposal.command}

    def _switch(self, fields: Fields) -> dict[str, object]:
        switch = switching.enable if fields.flag("on") else switching.disable
        return {"changed": switch(self._store, [fields.text("name")], fields.optional("root")).changed}


def _card(entry: Entry) -> dict[str, object]:
    source = entry.source
    return {
        "name": source.name,
        "description": source.description,
        "path": source.path,
        "place": tilde(source.path),
        "state": entry.state,
        "root": source.root.name,
        "managed": source.root.managed,
        "warnings": source.warnings,
    }


def _visible(diff: tuple[str, ...]) -> list[str]:
    """Spell out the characters in a diff that would hide or reorder text, as a terminal report does."""
    return ["\t".join(map(printable, line.split("\t"))) for line in diff]


def _editable(before: authoring.Original) -> str:
    """Return a file's text for the editor, or raise if saving it from there would change its encoding."""
    try:
        if not wide_encoding(before.content):
            return before.content.decode()
    except UnicodeDecodeError:
        pass
    raise SkilldError(
        "not-utf-8",
        before.source.file,
        "This file is not UTF-8, so the page would garble it.",
        "Use:  skilld edit",
    )


def _proposal(context: LibraryContext, fields: Fields) -> Proposal:
    action = fields.text("action")
    if action == "add":
        return authoring.add(context, fields.text("name"), fields.text("text").encode(errors="replace"))
    if action == "edit":
        before = authoring.original(context, fields.text("name"), fields.text("path"))
        text = fields.text("text").encode(errors="replace")
        # A browser's text box turns every line end into LF.
        if b"\r\n" in before.content and b"\r" not in text:
            text = text.replace(b"\n", b"\r\n")
        return authoring.edit(context, before._replace(digest=fields.text("digest")), text)
    if action == "delete":
        return authoring.delete(context, fields.text("name"), fields.optional("path"))
    if action == "adopt":
        chosen, name = fields.texts_by_name("chosen"), fields.optional("name")
        return (
            adoption.adopt(context, name, chosen=next(iter(chosen.values()), None))
            if name
            else adoption.adopt_all(context, adoption.Choices(chosen))
        )
    if action == "install":
        fetcher, name = _fetcher(context), fields.optional("name")
        location = locate(fetcher, fields.text("source"))
        return installing.install(context, fetcher, location, [name] if name else [], everything=not name)
    if action == "undo":
        return undoing.undo(context)
    raise InputError("bad-request", action, f"There is no action called {action}.", "Reload the page.")
