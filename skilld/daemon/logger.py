"""The daemon's logger, which prints to a terminal or to systemd's journal.

It shows the daemon's events, its own messages, and the warnings of the libraries that it uses.
The file `events.jsonl` is written by `skilld.config.events`, and not here.
"""

import json
import logging
import sys

import structlog
from structlog.typing import EventDict, WrappedLogger

from skilld.base.requests import Command
from skilld.base.text import printable
from skilld.config.event_reading import describe, local_time
from skilld.daemon import process

logger = structlog.stdlib.get_logger("skilld")

_LEVELS = {"error": logging.ERROR, "warning": logging.WARNING}
_JOURNAL_PRIORITIES = {"critical": 2, "error": 3, "warning": 4, "info": 6}  # see sd-daemon(3)
_MOST_TERMINAL_EVENTS = 40  # of one batch


def configure_logging(silent: bool) -> None:
    """Send all that is logged, through structlog or through `logging`, to standard error or to nowhere."""
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
        cache_logger_on_first_use=True,
    )
    handler = logging.NullHandler() if silent else logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[structlog.stdlib.add_logger_name, structlog.processors.TimeStamper(fmt="iso")],
            processors=[
                structlog.stdlib.add_log_level,
                # The richer formatters print local variables, which would hold the text of skills.
                structlog.processors.format_exc_info,
                _render_for_journal if process.has_journal() else _render_for_terminal,
            ],
        )
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("skilld").setLevel(logging.INFO)
    logging.captureWarnings(True)


def show_events(lines: list[str]) -> None:
    """Log a batch of JSON lines from the event log: all in the journal, and one screenful elsewhere."""
    shown = lines if process.has_journal() else lines[:_MOST_TERMINAL_EVENTS]
    for record in map(json.loads, shown):
        logger.log(
            _LEVELS.get(record["level"], logging.INFO), describe(record), timestamp=record["timestamp"]
        )
    if left_out := len(lines) - len(shown):
        logger.info(f"... and {left_out:,} more. See them:  {Command(f'log -n {len(lines)}')}")


def format_exception(exception: BaseException) -> str:
    """Return the exception with its traceback, and without local variables."""
    return str(structlog.processors.format_exc_info(None, "error", {"exc_info": exception})["exception"])


def _render_for_terminal(_logger: WrappedLogger, _method: str, entry: EventDict) -> str:
    """Return the entry's text, after the local time if it has a timestamp."""
    text = "\n".join(_lines_of(entry))
    return f"{local_time(entry['timestamp'])}  {text}" if "timestamp" in entry else text


def _render_for_journal(_logger: WrappedLogger, _method: str, entry: EventDict) -> str:
    """Return the entry's text with its priority before each line. The journal adds the time itself."""
    priority = _JOURNAL_PRIORITIES.get(entry["level"], _JOURNAL_PRIORITIES["info"])
    return "\n".join(f"<{priority}>{line}" for line in _lines_of(entry))


def _lines_of(entry: EventDict) -> list[str]:
    """Return the message as one line, and then its traceback, if it has one.

    Either can quote a skill. So control characters are escaped, and the traceback is indented, so that no
    line of it can pass for an event.
    """
    # Only the entries of other libraries carry the name of their logger.
    lines = [f"{entry['logger']}: {entry['event']}" if "logger" in entry else str(entry["event"])]
    if "exception" in entry:
        lines += (f"  {line}" for line in entry["exception"].split("\n"))
    return [printable(line) for line in lines]
