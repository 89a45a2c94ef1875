"""Works out everything that one agent should get from one checkout."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from skilld.catalog import SKILL_FILE, Source
from skilld.config import Root
from skilld.config.connections import Connection
from skilld.problems import Problem, Remedy, warning
from skilld.requests import Connect
from skilld.system.paths import tilde
from skilld.workspace import externals, indexes
from skilld.workspace.checkout import Checkout
from skilld.workspace.context import compose
from skilld.workspace.externals import ExternalChange
from skilld.workspace.identity import Identity, owners, read_settings_file, stored_identity
from skilld.workspace.mounts import Mount, mounts_of
from skilld.workspace.scopes import Scope, chain_of
from skilld.workspace.skills import Skill, Tier, left_out_warning, resolve


class Wiring(NamedTuple):
    """The skills and generated texts that one agent should get, and what they were made from."""

    identity: Identity
    chain: tuple[Scope, ...]
    skills: tuple[Skill, ...]  # each with the folder where it is, or is to be fetched to
    links: tuple[Source, ...]  # the skills to link
    external_changes: tuple[ExternalChange, ...]
    mounts: tuple[Mount, ...]
    texts: Mapping[str, str]  # of the generated files, by their path relative to the anchor
    problems: tuple[Problem, ...]


def wire(checkout: Checkout, connection: Connection, identity: Identity | None = None) -> Wiring:
    """Return the connection's wiring, for the given identity or else the stored one. It writes nothing.

    Raise if a file is broken or cannot be read.
    """
    settings = read_settings_file(checkout)
    identity = stored_identity(settings) if identity is None else identity
    chain = chain_of(checkout, identity.scopes)
    resolved, problems = resolve(checkout, chain, owners(checkout, identity, chain), connection.agent)
    problems += _missing_scope_warnings(checkout, identity, chain, connection.agent)
    fetched_skills = externals.fetched_skills(checkout, connection)
    external_changes = tuple(externals.external_changes(resolved, connection, fetched_skills))
    skills, links, optional = [], [], []
    for skill in resolved:
        if skill.git_source:
            skill = skill._replace(folder=externals.fetch_destination(skill, connection))
            exists = any(copy.path == skill.folder for copy in fetched_skills)
        else:
            exists = checkout.contains(skill.folder) and os.path.isdir(skill.folder)
            # It is linked even without its SKILL.md, because an editor may be saving that file.
            if exists and skill.tier is Tier.ALWAYS:
                links.append(source_at(skill, skill.folder, checkout.top, checkout))
        file = f"{skill.folder}/{SKILL_FILE}"
        readable = exists and os.path.isfile(checkout.watch(file))
        if readable and skill.tier is Tier.OPTIONAL and (skill.git_source or checkout.contains(file)):
            optional.append(skill)
        if not (readable or skill.git_source):
            cause = f"there is no {checkout.relative_path(skill.folder)}/{SKILL_FILE}"
            problems.append(left_out_warning(skill.record, skill.name, cause))
        skills.append(skill)
    mounts = tuple(mounts_of(checkout, settings))
    tables = (
        indexes.skills_index(checkout, optional),
        indexes.tools_index(checkout, chain),
        indexes.knowledge_index(checkout, mounts),
    )
    texts = compose(checkout, chain, connection.agent, tables)
    return Wiring(
        identity=identity,
        chain=chain,
        skills=tuple(skills),
        links=tuple(links),
        external_changes=external_changes,
        mounts=mounts,
        texts=texts,
        problems=tuple(problems),
    )


def source_at(skill: Skill, folder: str, top: str, checkout: Checkout) -> Source:
    """Return the skill's copy in `folder` as a source that a pass can link. `top` is its root."""
    return Source(
        name=skill.name,
        link=skill.link,
        root=Root(os.path.basename(top), top),
        path=folder,
        real=checkout.real(folder),
        parent_folders=(),
    )


def _missing_scope_warnings(
    checkout: Checkout, identity: Identity, chain: tuple[Scope, ...], agent: str
) -> Iterator[Problem]:
    for name in set(identity.scopes) - {scope.name for scope in chain}:
        path = f"{checkout.top}/{name}"
        yield warning(
            "scope-missing",
            path,
            f"{tilde(path)} is connected and has no AGENTS.md, so only the scopes above it count.",
            Remedy("If it is gone for good", Connect(agent, configure=True, folder=tilde(checkout.top))),
        )
