"""Turns what a user has typed into an origin, and chooses which of its offers to install."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skilld.base.addresses import without_credentials
from skilld.base.problems import Problem, SkilldError, attempt
from skilld.base.text import did_you_mean, plural, some_of
from skilld.library.fetching.address import Address, parse_address
from skilld.library.fetching.fetcher import Fetcher, T
from skilld.library.fetching.git_tree import looks_like_commit
from skilld.library.fetching.offers import Offer, is_skill_folder
from skilld.library.fetching.site import SITE
from skilld.library.fetching.tree import NodeKind
from skilld.skills import SKILL_FILE
from skilld.skills.lock_file import Origin
from skilld.skills.selectors import matches_pattern


class Location(NamedTuple):
    """Where to install from."""

    origin: Origin
    skill: str | None = None  # the skill that the address names
    remarks: tuple[str, ...] = ()  # about parts of the address that were passed over


def locate(fetcher: Fetcher, text: str, ref: str | None = None, path: str | None = None) -> Location:
    """Return the location for a catalog's name, for `NAME@CATALOG`, or for any other source."""
    context = fetcher.context
    catalogs = {catalog.name: catalog.source for catalog in context.config.catalogs}
    skill, _, catalog = ("", "", text) if text in catalogs else text.rpartition("@")
    if catalog in catalogs and "/" not in skill:
        address = parse_address(catalogs[catalog], ref, path, os.path.dirname(context.places.config))
        return _decide(fetcher, address._replace(skill=skill or address.skill))
    return _decide(fetcher, parse_address(text, ref, path))


def offers_at(
    fetcher: Fetcher, text: str, ref: str | None = None, path: str | None = None
) -> tuple[Origin, list[Offer]]:
    """Return a typed source's origin and its offers: all of them, or those of the skill that it names."""
    origin, skill, _ = locate(fetcher, text, ref, path)
    offers = _without_mirrors(fetcher.browse(origin))
    return origin, [offer for offer in offers if skill is None or offer.is_called(skill)]


def in_catalogs(fetcher: Fetcher, job: Callable[[Origin], T]) -> tuple[dict[str, T], list[Problem]]:
    """Return the job's result for each catalog by its name, and a problem for each that it fails for."""
    names = [catalog.name for catalog in fetcher.context.config.catalogs]
    jobs = [partial(lambda name: job(locate(fetcher, name).origin), name) for name in names]
    results, problems = {}, []
    for name, result in zip(names, fetcher.side_by_side("Searching", jobs) if jobs else (), strict=True):
        if isinstance(result, SkilldError):
            problems.append(result.problem._replace(message=f"Catalog {name}: {result.problem.message}"))
        else:
            results[name] = result
    return results, problems


def _without_mirrors(offers: Sequence[Offer]) -> list[Offer]:
    """Return one offer for each skill that a source has in several folders: the one that is installed.

    A namesake with another description is another skill, unless it lies in an agent's dot-folder.
    """
    descriptions: dict[str, set[str]] = {}
    unique = set()
    for offer in sorted(offers, key=lambda each: bool(each.withheld)):
        seen = descriptions.setdefault(offer.name.casefold(), set()) if offer.is_skill else set()
        is_hidden = "/." in f"/{offer.origin.path}" and not offer.plugin
        if offer.description not in seen and not (seen and is_hidden):
            unique.add(offer)
        seen.add(offer.description)
    return [offer for offer in dict.fromkeys(offers) if offer in unique]


def _decide(fetcher: Fetcher, address: Address) -> Location:
    origin = address.origin

    def is_ref(word: str) -> bool:
        return looks_like_commit(word) or fetcher.remote(origin.source).commit_of(word) is not None

    if address.may_be_site and (site := _site_instead(fetcher, origin)):
        return Location(site, address.skill)
    if address.ref_and_path:
        parts = address.ref_and_path.split("/")
        beginnings = ("/".join(parts[:length]) for length in range(len(parts), 0, -1))
        if (ref := next(filter(is_ref, beginnings), None)) is None:
            shown = without_credentials(origin.source)
            message = f"{shown} has no branch, tag or commit at the start of {address.ref_and_path}."
            raise SkilldError("bad-source", shown, message, "Check the address. The branch may be gone.")
        origin = origin._replace(ref=origin.ref or ref)
        shown_path = address.ref_and_path[len(ref) + 1 :]
        return Location(origin._replace(path=origin.path or _folder_of_page(fetcher, origin, shown_path)))
    if word := address.ref_or_skill or address.ref_or_anchor:
        if is_ref(word):
            return Location(origin._replace(ref=origin.ref or word), address.skill)
        if address.ref_or_skill:
            return Location(origin, word)
        return Location(origin, address.skill, (f"#{word} is no branch or tag, so it is passed over.",))
    return Location(origin, address.skill)


def _site_instead(fetcher: Fetcher, origin: Origin) -> Origin | None:
    """Return the origin of the site at this address, if it has an index of skills and is no repository."""
    site = fetcher.site(origin.source)
    if origin.kind != "git":
        return origin._replace(kind=SITE) if site.has_index() else None
    try:
        fetcher.remote(origin.source).commit_of(None)
    except SkilldError:
        if attempt(site.has_index) is True:
            return origin._replace(kind=SITE)
        raise
    return None


def _folder_of_page(fetcher: Fetcher, origin: Origin, path: str) -> str:
    """Return the folder to install from, for the page of a folder or a file: the skill that it lies in."""
    tree = fetcher.open(origin._replace(path="")).tree
    node = tree.find(path)
    if os.path.basename(path) == SKILL_FILE or (node and node.kind is NodeKind.FILE):
        path = os.path.dirname(tree.resolve(path).path if node else path)
    if os.path.basename(path) == ".claude-plugin":
        path = os.path.dirname(path)
    folder = path
    while folder and not is_skill_folder(tree, folder):
        folder = os.path.dirname(folder)
    return folder or path


_MOST_NAMED = 12


class Choice(NamedTuple):
    """The skills to install, and what stands in the way of the others that were asked for."""

    skills: Sequence[Offer]
    failures: Sequence[tuple[str, SkilldError]]  # each with the name of a skill or a plugin
    remarks: Sequence[str]


def choose(
    fetcher: Fetcher,
    location: Location,
    names: Sequence[str],
    everything: bool,
    pick: Callable[[Sequence[Offer]], Sequence[Offer]],
) -> Choice:
    """Return the skills that are named, or else all that the source offers.

    A name means a skill, or else a plugin. If there are several skills, and neither `names` nor `everything`
    is given, `pick` is asked.
    """
    # Claude Code's instructions name a plugin as PLUGIN@MARKETPLACE.
    names = [name.partition("@")[0] or name for name in filter(None, (location.skill, *names))]
    offers = fetcher.browse(location.origin, names=names)
    upstream = without_credentials(location.origin.source)
    if names:
        named, remarks = _named(offers, names, upstream)
        return _skills_of(fetcher, named, [*location.remarks, *remarks])
    sound = [offer for offer in offers if not offer.fault]
    offered = [offer for offer in offers if not offer.withheld]
    if not offered and len(sound) < 2:  # the only skill is meant, and without one the near misses say why
        offered = sound or offers
    installable = first_of_each_name(offer for offer in offered if not offer.fault)
    if len(installable) > 1 and not everything:
        if picked := pick(installable):
            return _skills_of(fetcher, picked, location.remarks)
        message = f"{upstream} offers {some_of([offer.name for offer in installable], _MOST_NAMED)}."
        remedy = "Name those that you want, or add --all. To see what each does, add --list."
        raise SkilldError("choose", upstream, message, remedy)
    offered_names = {offer.name for offer in offered}
    withheld = Counter(each.withheld for each in first_of_each_name(sound) if each.name not in offered_names)
    remarks = [f"Left out: {plural(count, 'skill')} ({why})." for why, count in withheld.items()]
    if remarks:
        remarks.append("  To install one of those, name it. To see them, add --list.")
    chosen = offered if everything or not installable else installable
    choice = _skills_of(fetcher, chosen, [*location.remarks, *remarks])
    if not (choice.skills or choice.failures):
        remedy = " ".join(line.strip() for line in remarks) or "Check the source."
        raise SkilldError("choose", upstream, f"{upstream} offers no skills.", remedy)
    return choice


def _skills_of(fetcher: Fetcher, offers: Sequence[Offer], remarks: Sequence[str]) -> Choice:
    """Return the skills of these offers. Plugins that lie elsewhere are fetched side by side."""
    plugins = [offer for offer in offers if offer.unfetched]
    jobs = [partial(fetcher.plugin_skills, plugin) for plugin in plugins]
    fetched = dict(zip(plugins, fetcher.side_by_side("Fetching plugins", jobs), strict=True)) if jobs else {}
    found: list[Offer] = []
    for offer in offers:
        result = fetched.get(offer)
        if result is None:
            found.append(offer)
        elif isinstance(result, SkilldError):
            found.append(offer._replace(fault=result))
        else:
            found += (each for each in result if not each.withheld)
    every_skill = [offer for offer in found if not offer.fault]
    skills = first_of_each_name(every_skill)
    without_skills = [plugin.name for plugin, result in fetched.items() if result == []]
    if without_skills:
        remarks = [*remarks, f"These plugins have no skills: {some_of(without_skills, _MOST_NAMED)}."]
    return Choice(
        skills=skills,
        failures=[(offer.name, offer.fault) for offer in found if offer.fault],
        remarks=[*remarks, *dict.fromkeys(_remarks_on_namesakes(skills, _without_mirrors(every_skill)))],
    )


def first_of_each_name(offers: Iterable[Offer]) -> list[Offer]:
    unique: dict[str, Offer] = {}
    for offer in offers:
        unique.setdefault(offer.name.casefold(), offer)
    return list(unique.values())


def _remarks_on_namesakes(taken: Sequence[Offer], every_skill: Sequence[Offer]) -> Iterator[str]:
    by_name = {offer.name.casefold(): offer for offer in taken}
    for offer in every_skill:
        if (first := by_name[offer.name.casefold()]).origin != offer.origin:
            yield f"{offer.name}: taken from {first.origin.path or '.'}, not {offer.origin.path or '.'}."


def _named(offers: Sequence[Offer], names: Sequence[str], upstream: str) -> tuple[list[Offer], list[str]]:
    """Return the offers that the names mean, and remarks. A name that means none gets a faulty offer."""
    chosen: list[Offer] = []
    remarks = []
    for name in names:
        skills = [offer for offer in offers if offer.is_called(name) and offer.is_skill]
        plugin = [
            each for each in offers if each.plugin == name.removeprefix("plugin:") and not each.withheld
        ]
        if skills and len(plugin) > 1:
            remarks.append(f"{name} is a plugin too. For all its {len(plugin)} skills, name plugin:{name}.")
        meant = [offer for offer in skills if not offer.withheld] or skills or plugin
        meant = meant or [offer for offer in offers if offer.is_called(name)]
        meant = meant or [
            offer for offer in offers if matches_pattern(offer.name, name) and not offer.withheld
        ]
        if not meant:
            remedy = did_you_mean(name, (offer.name for offer in offers), "To see what it has, add --list.")
            fault = SkilldError("unknown-skill", name, f"{upstream} has no skill called {name}.", remedy)
            meant = [Offer(name=name, folder=name, origin=Origin("", upstream), fault=fault)]
        chosen += meant
    return chosen, remarks
