"""`disable` and `enable`: change the policy, then run a pass."""

from skilld.actions.policy import PolicyChange, change_policy
from skilld.catalog import Entry, Source, State
from skilld.config.policy import Policy
from skilld.engine.store import Store
from skilld.problems import SkilldError
from skilld.reconcile.survey import Survey
from skilld.text import did_you_mean, join_words


def disable(store: Store, name: str, root: str | None = None) -> PolicyChange:
    """Switch off the name. With a root, switch off only its first source there that is still on."""

    def decide(survey: Survey, policy: Policy) -> Policy:
        entries = _entries(survey, name, root)
        if root is None:
            return policy._replace(disabled=policy.disabled | _names(entries))
        switched_on = [entry for entry in entries if entry.source.path not in policy.disabled_sources]
        entry = min(switched_on or entries, key=lambda entry: not entry.source.folder_matches_name)
        return policy._replace(disabled_sources=policy.disabled_sources | {entry.source.path})

    return change_policy(store, decide)


def enable(store: Store, name: str, root: str | None = None) -> PolicyChange:
    """Switch on every source of the name, or only those in one root."""

    def decide(survey: Survey, policy: Policy) -> Policy:
        if root is None and name.casefold() in policy.disabled and not survey.catalog.called(name):
            return policy._replace(disabled=policy.disabled - {name.casefold()})  # its skill has gone
        entries = _entries(survey, name, root)
        names = {each.casefold() for entry in entries for each in (entry.source.name, entry.source.link)}
        # Switching on one source of a name that is off must leave its other sources off.
        others = _entries(survey, name, None) if policy.disabled & names else []
        return policy._replace(
            disabled=policy.disabled - names,
            disabled_sources=(policy.disabled_sources | _paths(others)) - _paths(entries),
        )

    return change_policy(store, decide)


def _entries(survey: Survey, name: str, root: str | None) -> list[Entry]:
    """Return the sources of the name, in one root or in all, held ones included. Raise if there is none."""
    held: list[Source] = [source for source in survey.holds.sources if source.is_called(name)]
    entries = survey.catalog.called(name) + [Entry(source, State.EFFECTIVE) for source in held]
    if not entries:
        raise survey.unknown_skill_error(name)
    if root is None:
        return entries
    roots = [each.name for each in survey.inputs.config.roots]
    if root not in roots:
        remedy = did_you_mean(root, roots, f"The roots are {join_words(roots)}.")
        raise SkilldError("unknown-root", root, f"No root is called {root}.", remedy)
    if in_root := [entry for entry in entries if entry.source.root.name == root]:
        return in_root
    elsewhere = join_words(dict.fromkeys(entry.source.root.name for entry in entries))
    raise SkilldError(
        "unknown-skill", name, f"Root {root} has no skill called {name}.", f"It is in {elsewhere}."
    )


def _names(entries: list[Entry]) -> set[str]:
    return {entry.source.name.casefold() for entry in entries}


def _paths(entries: list[Entry]) -> set[str]:
    return {entry.source.path for entry in entries}
