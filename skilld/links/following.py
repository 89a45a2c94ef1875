"""Notices the skills that were renamed or moved since the last pass, and stores the choices that follow."""

from collections.abc import Iterable, Sequence

from skilld.base.statefile import StateFile
from skilld.config.policy import Policy, read_policy, write_policy
from skilld.links.store import Store
from skilld.links.survey import Inputs, Library
from skilld.skills import Source
from skilld.skills.readings import Reading, Readings
from skilld.skills.renames import (
    Move,
    Seen,
    Trail,
    as_named_here,
    chosen_keys,
    find_moves,
    follow,
    keys_of,
    returns,
    seen,
)


def with_choices_followed(
    inputs: Inputs, store: Store, last: Readings, readings: Readings, held: Iterable[Source]
) -> tuple[Inputs, Trail | None]:
    """Return the inputs with a policy for the skills as they are called now, and what a pass must store."""
    policy, before = inputs.stored_policy, _trail_file(store).load_or_empty()
    held_skills = {source.path: seen(source) for source in held}
    # Comparing whole mappings is far quicker than a loop, and in most passes no reading has changed.
    edited = (
        []
        if readings.items() <= last.items()
        else [path for path in readings if last.get(path) != readings[path]]
    )
    vanished = sorted(last.keys() - readings.keys() - held_skills.keys())
    gone, new = _lacking(last, readings, [*vanished, *edited]), _lacking(readings, last, edited)
    if not (gone or new or before.unwritten or policy.renamed):
        return inputs, None
    gone += _replaced(last, readings, edited, new)
    chosen = chosen_keys(policy, inputs.config)
    present = [*_sources(readings), *held_skills.values()]
    departed = [each for each in before.departed if each.path not in readings]
    # A SKILL.md that was away for one pass, as during a save, may be back under another name.
    new_names = {each.path: each.name for each in new}
    gone += (each for each in before.departed if new_names.get(each.path, each.name) != each.name)
    moves = list(before.unwritten)
    if new and not chosen.isdisjoint(keys_of((*gone, *departed))):
        found = find_moves(gone, new, set(present).difference(new), departed)
        moves += (
            move for move in found if move not in before.unwritten and chosen.intersection(move.old.keys)
        )
    moves += (move for move in returns(policy, new, present) if move not in before.unwritten)
    moved = {move.old for move in moves}
    missed = (each for each in (*departed, *gone) if each not in moved and chosen.intersection(each.keys))
    trail = Trail(tuple(dict.fromkeys(missed)), tuple(moves))
    policy = _after(policy, inputs, moves, present)
    here = as_named_here(policy, keys_of(present)) if policy.renamed else policy
    return inputs._replace(policy=here, policy_elsewhere=None if here == policy else policy), trail


def store_choices(library: Library, trail: Trail, store: Store) -> None:
    """Write the choices that have followed into the policy file. Until it takes them, the trail has them.

    The file is read anew, as a `git pull` may have brought the very same change. The caller holds the lock.
    """
    inputs, trail_file = library.inputs, _trail_file(store)
    trail_file.save(trail)
    if not trail.unwritten or inputs.fallback_reasons:
        return
    sources = (*(entry.source for entry in library.sources.entries), *library.holds.sources)
    stored = read_policy(inputs.places.policy) or Policy()
    if (policy := _after(stored, inputs, trail.unwritten, map(seen, sources))) != stored:
        inputs.other_homes.refuse_symlink_into(inputs.places.policy)
        write_policy(inputs.places.policy, policy)
    trail_file.save(trail._replace(unwritten=()))


def _after(policy: Policy, inputs: Inputs, moves: Sequence[Move], present: Iterable[Seen]) -> Policy:
    if not moves:
        return policy
    arrived = {move.new.path for move in moves}
    return follow(policy, inputs.config, moves, keys_of(each for each in present if each.path not in arrived))


def _sources(readings: Readings) -> list[Seen]:
    return [_seen(path, reading) for path, reading in readings.items() if reading.is_source]


def _lacking(these: Readings, others: Readings, paths: Iterable[str]) -> list[Seen]:
    """Return the sources at these paths that the others lack, or have under another name."""

    def name(readings: Readings, path: str) -> str | None:
        return readings[path].name if path in readings and readings[path].is_source else None

    return [_seen(path, these[path]) for path in paths if name(these, path) not in (None, name(others, path))]


def _replaced(last: Readings, readings: Readings, edited: Iterable[str], new: Sequence[Seen]) -> list[Seen]:
    """Return the sources whose description a new one has, while another skill has their folder and name."""
    descriptions = {each.description for each in new if each.description}
    return [
        _seen(path, old)
        for path in edited
        if (old := last.get(path)) and old.is_source and readings[path].is_source
        if old.name == readings[path].name and old.description != readings[path].description
        if old.description in descriptions
    ]


def _seen(path: str, reading: Reading) -> Seen:
    return Seen(path, reading.name, reading.link, reading.root, reading.digest, reading.description)


def _trail_file(store: Store) -> StateFile[Trail]:
    return store.state_file("moves.json", Trail, Trail())
