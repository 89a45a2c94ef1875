"""Reads a skill's file for a model. Agents may do this unasked, so it reads nothing else."""

import os

from skilld.agents import registry
from skilld.base.files import read_file
from skilld.base.paths import nearest_of, path_and_parents, real_path, within
from skilld.base.problems import Remedy, SkilldError, reason
from skilld.base.requests import Why, exactly
from skilld.base.text import decode, quote
from skilld.index import LOAD, REFUSED
from skilld.index.offers import offer_in, switched_off_in
from skilld.links.needs import SKILLDS_OWN
from skilld.links.survey import Library
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE, Source
from skilld.skills.private_files import is_environment_file
from skilld.skills.sources import effective_or_first
from skilld.skills.tree import read_tree
from skilld.suggest.reach import Reaches


def load(library: Library, name: str, file: str | None, folder: str) -> str:
    """Return the skill as it is offered in this real folder, or another of its files."""
    if not (entries := library.sources.called(name)):
        raise library.unknown_skill_error(name)
    source = effective_or_first(entries)
    hooks = ((agent, each.hook) for agent, each in registry().items() if each.hook)
    callers = ((agent, hook.project_switches) for agent, hook in hooks if hook.sign in os.environ)
    agent, switches = next(callers, (None, dict[str, str]()))
    reach = Reaches(library).of(source)
    if not (reach and (offer := offer_in(reach, agent, folder, set(switched_off_in(folder, switches))))):
        message = f"{name}{REFUSED}" if file is None else f"{file} belongs to {name}, which{REFUSED}"
        raise SkilldError("not-offered", source.path, message, Remedy("See why", Why(exactly(source.name))))
    top = os.path.dirname(offer.path)
    if file is not None and (outside := _outside(library, source, file, folder)) is not None:
        return outside
    if file is not None:
        return _text(top, file)
    others = f"Print another of its files with `{LOAD} {quote(source.link)} FILE`."
    return f"The folder of this skill is {top}. {others}\n\n{_text(top, SKILL_FILE)}"


def _outside(library: Library, source: Source, file: str, folder: str) -> str | None:
    """Return a file that the skill reaches by `../`: another skill's, or a shared one that it needs."""
    if not (path := os.path.normpath(file)).startswith("../"):
        return None
    name, _, rest = path.removeprefix("../").partition("/")
    target, data = os.path.normpath(f"{source.real}/{path}"), real_path(library.inputs.places.data)
    if other := library.needs.skill_at(target):
        name, rest = other.name, os.path.relpath(real_path(target), other.real)
    if rest and library.sources.called(name):
        return load(library, name, None if rest == SKILL_FILE else rest, folder)
    places = {data, *(each for scan in library.scans for each in scan.categories)}
    parent = nearest_of(os.path.dirname(target), places.intersection(path_and_parents(source.real)))
    name, _, rest = target.removeprefix(f"{parent}/").partition("/")
    top = f"{parent}/{name}"
    is_needed = any(within(need.target, top) for need in library.needs.of(source))
    is_private = name.startswith(".") or (parent == data and name in SKILLDS_OWN) or os.path.islink(top)
    if (
        not (parent and is_needed)
        or is_private
        or any(within(each.real, top) for each in library.sources.all)
    ):
        return None
    if rest:
        return _text(top, rest)
    return _read(top, top, file) if name.endswith(".md") else None


def _is_offered(top: str, real: str) -> bool:
    """Tell whether a real path is the skill's, and not private. Stow makes each file a link to elsewhere."""
    skill_file = real_path(f"{top}/{SKILL_FILE}")
    if real == skill_file:
        return True
    if not (folder := nearest_of(real, {real_path(top), skill_file.removesuffix(f"/{SKILL_FILE}")})):
        return False
    name = os.path.relpath(real, folder)
    tree = read_tree(folder).leaving()
    return not is_environment_file(name) and (name in tree.statuses or not os.path.lexists(real))


def _text(top: str, file: str) -> str:
    path = os.path.join(top, file)
    if not _is_offered(top, real := real_path(path)):
        message = f"{file} is outside the skill, or private."
        raise SkilldError("not-offered", path, message, "Read it with your own tools, if the user agrees.")
    return _read(path, real, file)


def _read(path: str, real: str, file: str) -> str:
    try:
        data = read_file(real, MOST_SKILL_FILE_BYTES)
    except OSError as failure:
        message = f"{file} cannot be read: {reason(failure)}."
        raise SkilldError("unreadable", path, message, "Give its path from the skill's folder.") from failure
    if "\0" in (text := decode(data)):
        raise SkilldError("unreadable", path, f"{file} is not text.", f"Use it where it is: {path}")
    return text
