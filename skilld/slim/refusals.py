"""Defines the error for a choice that cannot be carried out. The review page shows it in its own language."""

from skilld.problems import SkilldError
from skilld.slim.language import say


class ChoiceError(SkilldError):
    """A choice about a skill that is refused. `cause` names its texts in the wording: refusal.CAUSE.

    `remedy` takes the place of the usual remedy in a terminal, where the way out may be a flag.
    """

    def __init__(self, code: str, name: str, cause: str, remedy: str = "", **details: str) -> None:
        self.cause = cause
        self._details = details
        message = f"{name}: {say('en', f'refusal.{cause}', **details)}"
        super().__init__(code, name, message, remedy or say("en", f"remedy.{cause}"))

    def in_language(self, lang: str) -> dict[str, str]:
        """Return the skill's name, the cause, its details, the message and the remedy, for the page."""
        return {
            **self._details,
            "name": self.problem.subject,
            "cause": self.cause,
            "message": say(lang, f"refusal.{self.cause}", **self._details),
            "remedy": say(lang, f"remedy.{self.cause}"),
        }
