"""What one agent should get of one checkout."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from skilld.catalog import SKILL_FILE, Source
from skilld.config import Root
from skilld.config.connections import Connection
from skilld.problems import Problem, warning
from skilld.system.paths import tilde
from skilld.text import quote
from skilld.workspace import externals, indexes
from skilld.workspace.checkout import Checkout
from skilld.workspace.context import compose
from skilld.workspace.externals import ExternalChange
from skilld.workspace.identity import Identity, identity_in, owners, settings_of
from skilld.workspace.mounts import Mount, mounts_of
from skilld.workspace.registry import Skill, Tier, left_out, resolve
from skilld.workspace.scopes import Scope, chain_of


class Wiring(NamedTuple):
    identity: Identity
    chain: tuple[Scope, ...]
    skills: tuple[Skill, ...]  # each with the folder where it is, or is to be fetched to
    links: tuple[Source, ...]
    errands: tuple[ExternalChange, ...]
    mounts: tuple[Mount, ...]
    texts: Mapping[str, str]  # by the file's path below the anchor
    problems: tuple[Problem, ...]


def wire(checkout: Checkout, connection: Connection, identity: Identity | None = None) -> Wiring:
    """A file that is broken or cannot be read raises."""
    settings = settings_of(checkout)
    identity = identity_in(settings) if identity is None else identity
    chain = chain_of(checkout, identity.scopes)
    resolved, problems = resolve(checkout, chain, owners(checkout, identity, chain), connection.agent)
    problems += _lost_scopes(checkout, identity, chain, connection.agent)
    copies = externals.copies(checkout, connection)
    errands = tuple(externals.errands(resolved, connection, copies))
    skills, links, optional = [], [], []
    for skill in resolved:
        if skill.origin:
            skill = skill._replace(folder=externals.place_of(skill, connection))
            there = any(copy.path == skill.folder for copy in copies)
        else:
            there = checkout.holds(skill.folder) and os.path.isdir(skill.folder)
            if there and skill.tier is Tier.ALWAYS:  # even without its SKILL.md, as a save may be under way
                links.append(source_at(skill, skill.folder, checkout.top, checkout))
        readable = there and os.path.isfile(checkout.watch(file := f"{skill.folder}/{SKILL_FILE}"))
        if readable and skill.tier is Tier.OPTIONAL and (skill.origin or checkout.holds(file)):
            optional.append(skill)
        if not (readable or skill.origin):
            cause = f"there is no {checkout.shown(skill.folder)}/{SKILL_FILE}"
            problems.append(left_out(skill.record, skill.name, cause))
        skills.append(skill)
    mounts = tuple(mounts_of(checkout, settings))
    tables = (
        indexes.skills_index(checkout, optional),
        indexes.tools_index(checkout, chain),
        indexes.knowledge_index(checkout, mounts),
    )
    texts = compose(checkout, chain, connection.agent, tables)
    return Wiring(identity, chain, tuple(skills), tuple(links), errands, mounts, texts, tuple(problems))


def source_at(skill: Skill, folder: str, top: str, checkout: Checkout) -> Source:
    return Source(skill.name, skill.link, Root(os.path.basename(top), top), folder, checkout.real(folder), ())


def _lost_scopes(
    checkout: Checkout, identity: Identity, chain: tuple[Scope, ...], agent: str
) -> Iterator[Problem]:
    for name in set(identity.scopes) - {scope.name for scope in chain}:
        path = f"{checkout.top}/{name}"
        yield warning(
            "scope-missing",
            path,
            f"{tilde(path)} is connected and has no AGENTS.md, so only the scopes above it count.",
            f"If it is gone for good:  skilld connect {agent} --configure -C {quote(tilde(checkout.top))}",
        )
