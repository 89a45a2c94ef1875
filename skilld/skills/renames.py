"""Tells which new skill is an old one that was moved or renamed, and lets the policy's choices follow it.

A choice is made for a key: a skill's folded name, its link's name, or its path. The policy also keeps each
rename that choices have followed. By that, a `[skills.NAME]` table holds for the new name, another machine
follows no rename twice, and one that has the policy before the rename finds the choices too.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from skilld.base.paths import absolute, home, tilde
from skilld.base.problems import Problem, Remedy, warning
from skilld.base.requests import NAME, Dismiss, Enable, exactly
from skilld.config import Config
from skilld.config.policy import Dismissal, Policy, Rename, Verdict
from skilld.skills import Source

T = TypeVar("T")
MAYBE_RENAMED = "maybe-renamed"
_ALIKE = 0.6  # the share of their words that two descriptions have in common


class Seen(NamedTuple):
    """A skill in one place, with what it is recognised by. An empty value matches nothing."""

    path: str
    name: str = ""
    link: str = ""
    root: str = ""
    digest: str = ""  # SHA-256 of its SKILL.md
    description: str = ""

    @property
    def keys(self) -> tuple[str, str, str]:
        return self.name.casefold(), self.link.casefold(), tilde(self.path)


class Move(NamedTuple):
    """A skill that has another name, or lies in another place, than before."""

    old: Seen
    new: Seen
    verdict: Verdict = Verdict.SAME


Moves = tuple[Move, ...]  # those that one pass has seen, which count as made at the same moment


class Trail(NamedTuple):
    """What a machine remembers of moves from one pass to the next. It is the content of `moves.json`."""

    departed: tuple[Seen, ...] = ()  # skills with choices that are gone, and may turn up elsewhere
    unwritten: tuple[Moves, ...] = ()  # those that the policy file has yet to take


def seen(source: Source) -> Seen:
    return Seen(source.path, source.name, source.link)


def keys_of(skills: Iterable[Seen]) -> set[str]:
    return {key for skill in skills for key in skill.keys}


def chosen_keys(policy: Policy, config: Config) -> set[str]:
    """Return every key for which there is a choice."""
    return _placing_keys(policy, config) | {_skill_of(each) for each in policy.dismissed}


def _placing_keys(policy: Policy, config: Config) -> set[str]:
    """Return every key for which there is a choice about where the skill loads."""
    tables = _tables_in(config)
    heirs = {
        new for old, new, verdict in policy.renamed if old in tables and verdict is not Verdict.DIFFERENT
    }
    return _keys_in(policy) | tables | heirs


def _tables_in(config: Config) -> set[str]:
    return {*config.filters, *config.skills_for_other_hosts}


def _keys_in(policy: Policy) -> set[str]:
    members = (selector for selectors in policy.sets.values() for selector in selectors)
    return {
        *policy.disabled,
        *map(tilde, policy.disabled_sources),
        *policy.disabled_for,
        *policy.on_demand,
        *policy.placements,
        *(selector.casefold().removeprefix(NAME) for selector in members),
    }


def _skill_of(dismissal: Dismissal) -> str:
    return dismissal.name.partition("#")[0]


# Which skills have moved


def match_moves(
    gone: Sequence[Seen], new: Sequence[Seen], other_descriptions: Iterable[str]
) -> dict[Seen, str]:
    """Return the new path of each skill that has moved. Several may have gone from one path, in turn.

    A skill has moved if one with the same SKILL.md, or else the same description, or else the same name
    has appeared. A description counts last if several new skills have it, and never if one that stayed has.
    """
    if not (gone and new):
        return {}
    common, counts = set(other_descriptions), Counter(each.description for each in new)
    in_order: tuple[Callable[[Seen], str], ...] = (
        lambda each: each.digest,
        lambda each: "" if each.description in common or counts[each.description] > 1 else each.description,
        lambda each: each.name.casefold(),
        lambda each: "" if each.description in common else each.description,
    )
    moves: dict[Seen, str] = {}
    for mark_of in in_order:
        taken = set(moves.values())
        candidates = defaultdict(list)
        for each in new:
            if each.path not in taken and mark_of(each):
                candidates[mark_of(each)].append(each.path)
        for each in gone:
            if each not in moves and candidates[mark_of(each)]:
                moves[each] = candidates[mark_of(each)].pop(0)
    return moves


def find_moves(
    gone: Sequence[Seen],
    new: Sequence[Seen],
    staying: Iterable[Seen],
    departed: Sequence[Seen] = (),
    guess: bool = True,
) -> list[Move]:
    """Return which of the skills that are gone since the last pass are, or may be, among the new ones.

    | The new skill has                                        | It is the old one |
    |----------------------------------------------------------|-------------------|
    | the same SKILL.md, or a description that no other has    | surely            |
    | the same folder and description                          | surely            |
    | the same folder, the same name or a similar description  | perhaps           |
    | come alone into the root from which that one alone went  | perhaps           |

    `departed` went earlier. Of those, only the same SKILL.md is sure, and the same description is a hint.
    Without `guess`, it saves comparing the words of each old description with those of each new one.
    """
    by_path, common = {each.path: each for each in new}, {each.description for each in staying}
    shared = common | {text for text, count in Counter(each.description for each in new).items() if count > 1}

    def sure_if(is_sure: bool) -> Verdict:
        return Verdict.SAME if is_sure else Verdict.UNSURE

    def has_own_description(old: Seen, now: Seen) -> bool:
        return bool(old.description) and old.description == now.description and old.description not in shared

    moves = []
    for olds in (gone, departed):
        known = {each if olds is gone else each._replace(name=""): each for each in olds}
        matched = match_moves(list(known), list(by_path.values()), common)
        for key, old in known.items():
            if key in matched:
                now = by_path.pop(matched[key])
                is_sure = old.digest == now.digest or (olds is gone and has_own_description(old, now))
                moves.append(Move(old, now, sure_if(is_sure)))
    placed = {move.old for move in moves}
    for old in (each for each in gone if each not in placed and each.path in by_path):
        now = by_path.pop(old.path)
        moves.append(Move(old, now, sure_if(bool(old.description) and old.description == now.description)))
    placed = {move.old for move in moves}
    unplaced = [each for each in gone if guess and each not in placed]
    return moves + list(_guesses(unplaced, by_path.values(), common))


def _guesses(gone: Sequence[Seen], new: Collection[Seen], common: Collection[str]) -> Iterator[Move]:
    words = {each: set(each.description.casefold().split()) for each in (*gone, *new)}
    went, came = Counter(each.root for each in gone), Counter(each.root for each in new)

    def are_alike(old: Seen, now: Seen) -> bool:
        longer = max(len(words[old]), len(words[now]), 1)
        return old.description not in common and len(words[old] & words[now]) / longer >= _ALIKE

    for old in gone:
        alone = [now for now in new if old.root == now.root and went[old.root] == came[old.root] == 1]
        alike = [now for now in new if are_alike(old, now)]
        yield from (Move(old, now, Verdict.UNSURE) for now in alike or alone)


def returns(policy: Policy, new: Sequence[Seen], present: Sequence[Seen]) -> list[Move]:
    """Return the moves that give a skill which is back its choices again, from one that was taken for it."""
    chosen = _keys_in(policy)
    lent = sorted(
        each for each in policy.renamed if each.verdict is Verdict.UNSURE and each.old not in chosen
    )
    moves = (
        Move(heir, back, Verdict.UNSURE)
        for rename in lent
        for back in new
        if rename.old in back.keys
        for heir in present
        if rename.new in heir.keys and heir != back
    )
    return list(dict.fromkeys(moves))


# How the choices follow


def follow_each(policy: Policy, config: Config, passes: Iterable[Moves], present: Sequence[Seen]) -> Policy:
    """Return the policy after the moves of these passes. `present` are the skills as they are now."""
    for moves in passes:
        arrived = {move.new.path for move in moves}
        policy = follow(policy, config, moves, keys_of(each for each in present if each.path not in arrived))
    return policy


def follow(policy: Policy, config: Config, moves: Sequence[Move], staying: Collection[str]) -> Policy:
    """Return the policy with the choices under the skills' new keys. `staying` are the other skills' keys.

    A choice for a name that another skill still has stays with that one too. A skill that takes another's
    name gets that name's choices, and if it was disabled, then this source alone is.
    """
    stamps = _stamps(moves)
    if stamps and stamps <= policy.renamed:
        return policy
    chosen, placing = chosen_keys(policy, config), _placing_keys(policy, config)
    known = {(old, new) for old, new, _ in policy.renamed}
    known |= {(new, old) for old, new, verdict in policy.renamed if verdict is Verdict.DIFFERENT}
    # A choice that a merge has brought from a machine which still had the old name has yet to follow.
    late = _keys_in(policy).difference(staying)
    known -= {(old, new) for old, new, verdict in policy.renamed if verdict is Verdict.SAME and old in late}
    renames, still_off = set(), set()
    for old, new, verdict in moves:
        for old_key, new_key in zip(old.keys, new.keys, strict=True):
            if old_key == new_key or ((old_key, new_key) in known and not stamps):
                continue
            if new_key in staying:
                still_off |= {new.path} if old_key in policy.disabled else set()
            elif old_key in (chosen if verdict is Verdict.SAME else placing):
                renames.add(Rename(old_key, new_key, verdict))
    # When a key moves again, its earlier records end, but for a doubt about a skill that is still here.
    tables = _tables_in(config)
    reused = {each.old for each in renames} - tables
    lasting = frozenset(
        each
        for each in policy.renamed
        if each.old not in reused or (each.verdict is not Verdict.SAME and each.new in staying)
    )
    policy = _carried(policy._replace(renamed=lasting), renames, staying, tables)
    marks, taken = {each.old for each in stamps}, {each.new for each in stamps}
    outdated = {
        each
        for each in policy.renamed
        if each.old in marks or (each.old.startswith("#") and each.new in taken)
    }
    renamed = policy.renamed - outdated | (stamps if renames else set())
    return policy._replace(disabled_sources=policy.disabled_sources | still_off, renamed=frozenset(renamed))


def _stamps(moves: Sequence[Move]) -> set[Rename]:
    """Return which skill has which new key, if some have taken each other's keys, and otherwise nothing.

    The keys alone cannot tell a swap that another machine has followed from a swap back. So each skill is
    given by a hash of its description.
    """
    changes = [
        (old_key, new_key, new.description or new.digest)
        for old, new, _ in moves
        for old_key, new_key in zip(old.keys, new.keys, strict=True)
        if old_key != new_key
    ]
    if {old for old, _, _ in changes}.isdisjoint(new for _, new, _ in changes):
        return set()
    return {Rename(f"#{zlib.crc32(ascii(mark).encode()):08x}", new) for _, new, mark in changes}


def as_named_here(policy: Policy, present: Collection[str]) -> Policy:
    """Return the policy for a machine, or a branch, on which some skills have not got their new keys yet."""
    chosen = _keys_in(policy)
    back = {
        new: Rename(new, old, verdict)
        for old, new, verdict in sorted(policy.renamed)
        if verdict is not Verdict.DIFFERENT and old in present and new not in present and old not in chosen
    }
    return _carried(policy, back.values(), present)


def answer_doubts(
    policy: Policy, sources: Iterable[Source], verdict: Verdict, library: Iterable[Source]
) -> Policy:
    """Settle whether these sources are the skills whose choices they got. If not, they give those back.

    An original that is in the library has got its choices back already, and they may have changed since.
    """
    keys = keys_of(map(seen, sources))
    doubts = {each for each in policy.renamed if each.verdict is Verdict.UNSURE and each.new in keys}
    if doubts and verdict is Verdict.DIFFERENT:
        present = keys_of(map(seen, library))
        heirs = {
            new: [each.old for each in doubts if each.new == new and each.old not in present]
            for _, new, _ in doubts
        }
        policy = _rekeyed(policy, heirs, sure=())
    return policy._replace(
        renamed=policy.renamed - doubts | {each._replace(verdict=verdict) for each in doubts}
    )


def _carried(
    policy: Policy, renames: Collection[Rename], staying: Collection[str], tables: Collection[str] = ()
) -> Policy:
    """Give each new key the choices of the old, and record that."""
    if not renames:
        return policy
    heirs: dict[str, list[str]] = {}
    for old, new, _ in sorted(renames):
        heirs.setdefault(old, [old] if old in staying else []).append(new)
    sure = {old for old, _, verdict in renames if verdict is Verdict.SAME}
    return _rekeyed(policy, heirs, sure)._replace(
        renamed=_with_renames(policy.renamed, renames, heirs, tables)
    )


def _rekeyed(policy: Policy, heirs: Mapping[str, list[str]], sure: Collection[str]) -> Policy:
    """Put each key's choices under its heirs. Dismissals follow only a skill that is surely the same."""

    def keys(key: str) -> list[str]:
        return heirs.get(key, [key])

    def rekeyed(choices: Mapping[str, T]) -> dict[str, T]:
        inherited = {new: choice for old, choice in choices.items() for new in heirs.get(old, ())}
        return {**{key: choice for key, choice in choices.items() if key not in heirs}, **inherited}

    selectors = {exactly(old)[0]: exactly(*new) for old, new in heirs.items()}

    def dismissals(each: Dismissal) -> list[Dismissal]:
        skill = _skill_of(each)
        names = heirs[skill] if skill in sure else [skill]
        return [Dismissal(each.code, name + each.name.removeprefix(skill)) for name in names]

    return policy._replace(
        disabled=frozenset(new for name in policy.disabled for new in keys(name)),
        disabled_sources=frozenset(
            absolute(new, home()) for path in policy.disabled_sources for new in keys(tilde(path))
        ),
        disabled_for=rekeyed(policy.disabled_for),
        on_demand=frozenset(new for name in policy.on_demand for new in keys(name)),
        placements=rekeyed(policy.placements),
        sets={
            name: tuple(
                dict.fromkeys(new for each in members for new in selectors.get(each.casefold(), [each]))
            )
            for name, members in policy.sets.items()
        },
        dismissed=frozenset(new for each in policy.dismissed for new in dismissals(each)),
    )


def _with_renames(
    earlier: frozenset[Rename],
    renames: Collection[Rename],
    heirs: Mapping[str, Sequence[str]],
    tables: Collection[str],
) -> frozenset[Rename]:
    """Return all renames, each leading to the newest key. A doubt ends when its skill is as it was.

    Of several heirs an earlier rename follows the first, or the records would multiply. Only a name that has
    one of the config's `tables` follows them all, as nothing else ties them to that table.
    """
    doubts = {(old, new) for old, new, verdict in earlier if verdict is Verdict.UNSURE}
    continued = (
        each._replace(new=new)
        for each in earlier
        for new in heirs.get(each.new, [each.new])[: None if each.old in tables else 1]
    )
    added = (each for each in renames if (each.new, each.old) not in doubts)
    return frozenset(each for each in (*continued, *added) if each.old != each.new)


def doubts(policy: Policy, sources: Iterable[Source]) -> Iterator[Problem]:
    """Yield a warning for each source that has the choices of a skill which it may not be."""
    unsure = {new: old for old, new, verdict in sorted(policy.renamed) if verdict is Verdict.UNSURE}
    for source in sources if unsure else ():
        if old := next((unsure[key] for key in seen(source).keys if key in unsure), None):
            name = exactly(source.name)
            yield warning(
                MAYBE_RENAMED,
                source.path,
                f"{source.label} may be the skill that was {old}, so for now it loads only where that did.",
                Remedy("If it is", Dismiss(MAYBE_RENAMED, name), "If it is another skill", Enable(name)),
            )
