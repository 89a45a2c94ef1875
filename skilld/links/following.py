"""Notices the skills that were renamed or moved since the last pass, and stores the choices that follow."""

from collections.abc import Iterable, Mapping

from skilld.base.requests import PLUGIN
from skilld.config.policy import Policy, read_policy, write_policy
from skilld.links.store import Store
from skilld.links.survey import Inputs, Library
from skilld.skills import Source
from skilld.skills.readings import Readings
from skilld.skills.renames import (
    Moves,
    Seen,
    Trail,
    as_named_here,
    chosen_keys,
    find_moves,
    follow_each,
    keys_of,
    returns,
    seen,
)


def with_choices_followed(
    inputs: Inputs, store: Store, last: Readings, readings: Readings, held: Iterable[Source]
) -> tuple[Inputs, Moves, Trail | None]:
    """Return the inputs with a policy for the skills as they are called now, the moves, and the trail."""
    policy, config, before = inputs.stored_policy, inputs.config, store.trail.load_or_empty()
    held_skills = {source.path: seen(source) for source in held}
    edited = [path for path, reading in readings.items() if last.get(path) != reading]
    vanished = sorted(last.keys() - readings.keys() - held_skills.keys())
    were, are = _sources(last, [*vanished, *edited], policy), _sources(readings, edited, policy)
    gone, new = _lacking(were, are), _lacking(are, were)
    if not (gone or (new and before.departed) or before.unwritten or policy.renamed):
        return inputs, (), None
    present = [*_sources(readings, readings, policy).values(), *held_skills.values()]
    policy = follow_each(policy, config, before.unwritten, present)
    chosen = chosen_keys(policy, config)
    departed = [each for each in before.departed if each.path not in readings]
    # A SKILL.md that was away for one pass, as during a save, may be back under another name.
    new_names = {each.path: each.name for each in new}
    gone += (each for each in before.departed if new_names.get(each.path, each.name) != each.name)
    has_choices = not chosen.isdisjoint(keys_of((*gone, *departed)))
    found = tuple(
        find_moves(gone, new, set(present).difference(new), departed, has_choices or len(gone) == 1)
    )
    moves = (*found, *returns(policy, new, present))
    followed = follow_each(policy, config, [moves], present)
    moved = {move.old for move in moves}
    missed = (each for each in (*departed, *gone) if each not in moved and chosen.intersection(each.keys))
    trail = Trail(tuple(dict.fromkeys(missed)), before.unwritten + ((moves,) if followed != policy else ()))
    here = as_named_here(followed, keys_of(present))
    return inputs._replace(policy=here, policy_elsewhere=None if here == followed else followed), found, trail


def store_choices(library: Library, store: Store) -> None:
    """Write the choices that have followed into the policy file. Until it takes them, the trail has them.

    The file is read anew, as a `git pull` may have brought the very same change. The caller holds the lock.
    """
    inputs, trail = library.inputs, library.trail
    if trail is None:
        return
    store.trail.save(trail)
    if not trail.unwritten or inputs.fallback_reasons:
        return
    present = [seen(source) for source in (*library.sources.all, *library.holds.sources)]
    stored = read_policy(inputs.places.policy) or Policy()
    if (policy := follow_each(stored, inputs.config, trail.unwritten, present)) != stored:
        inputs.other_homes.refuse_symlink_into(inputs.places.policy)
        write_policy(inputs.places.policy, policy)
    store.trail.save(trail._replace(unwritten=()))


def _sources(readings: Readings, paths: Iterable[str], policy: Policy) -> dict[str, Seen]:
    """Return the sources at these paths. No choice is about the skills of a plugin that is not shared."""
    return {
        path: Seen(path, each.name, each.link, each.root, each.digest, each.description)
        for path in paths
        if (each := readings.get(path)) and each.is_source
        if not each.root.startswith(PLUGIN) or each.root.removeprefix(PLUGIN) in policy.shared_plugins
    }


def _lacking(these: Mapping[str, Seen], others: Mapping[str, Seen]) -> list[Seen]:
    """Return the skills that the others lack at that path, or whose description they have at another."""
    elsewhere = {
        each.description
        for path, each in others.items()
        if each.description and (path not in these or these[path].description != each.description)
    }
    return [
        each
        for path, each in these.items()
        if path not in others
        or others[path].name != each.name
        or (others[path].description != each.description and each.description in elsewhere)
    ]
