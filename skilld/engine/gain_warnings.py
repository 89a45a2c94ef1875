"""Makes the warning `capability-gained` from the gains that the history keeps with each skill."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skilld.capabilities.wording import GRAVE_FACTS
from skilld.catalog import SKILL_FILE
from skilld.catalog.dismissals import CAPABILITY_GAINED
from skilld.history import SkillVersion, UnagreedGain
from skilld.problems import Problem, Remedy, RemedyStep, warning
from skilld.requests import Disable, Dismiss, Restore, ShowHistory, exactly
from skilld.text import join_words, some_of


def gain_warnings(skills: Sequence[Sequence[SkillVersion]]) -> Iterator[Problem]:
    """Yield a warning for each change that gained something which the skill's last version still has."""
    names = Counter(versions[-1].name.casefold() for versions in skills)
    for versions in skills:
        last = versions[-1]
        name = last.name if names[last.name.casefold()] == 1 else f"{last.root}/{last.name}"
        by_mark: dict[str, list[UnagreedGain]] = {}
        for gain in versions[-1].gains:
            by_mark.setdefault(gain.mark, []).append(gain)
        for mark, gains in by_mark.items():
            subject = f"{last.path}/{SKILL_FILE}#{mark}"
            yield warning(
                CAPABILITY_GAINED,
                subject,
                _message(versions, gains),
                _remedy(name, versions, gains[0]),
                drift=True,
            )


def _message(versions: Sequence[SkillVersion], gains: Sequence[UnagreedGain]) -> str:
    """Say what was gained and where. The skill's own words stay out, as they may hold a secret."""
    last, first = versions[-1], gains[0]
    facts = []
    for kind in dict.fromkeys(gain.kind for gain in gains):
        places = [f"{gain.path}:{gain.line}" for gain in gains if gain.kind is kind]
        facts.append(f"{GRAVE_FACTS[kind]} ({kind}, at {some_of(list(dict.fromkeys(places)))})")
    cause = next((each.cause for each in versions if each.id == first.version), None)
    by_cause = f" by {' '.join(cause.replace(':', ' ').split()[:2])}" if cause else ""
    change = f"came{by_cause}, and" if first.earlier is None else f"was changed{by_cause}, and now"
    return f"{last.root}/{last.name} {change} {join_words(facts)}."


def _remedy(name: str, versions: Sequence[SkillVersion], gain: UnagreedGain) -> Remedy:
    """Name the commands, with a version's number only if the history still has that version."""
    ids = {version.id for version in versions}
    names = exactly(name)
    show = ShowHistory(names, diff=gain.version if gain.version in ids else None)
    look, dismiss = RemedyStep("See", show, button="See the change"), Dismiss(CAPABILITY_GAINED, names)
    if gain.earlier in ids:
        return Remedy(look, "Take it back", Restore(names, gain.earlier), "Accept it", dismiss)
    disable = Disable(exactly(versions[-1].name))
    return Remedy(look, "Switch it off if you like", disable, "Then close this warning", dismiss)
