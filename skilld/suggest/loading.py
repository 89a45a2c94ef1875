"""Reads a skill's file for a model. Agents may do this unasked, so it reads nothing else."""

import os

from skilld.base.files import read_file
from skilld.base.paths import nearest_of, real_path
from skilld.base.problems import Remedy, SkilldError, reason
from skilld.base.requests import Why, exactly
from skilld.base.text import decode, quote
from skilld.index import LOAD
from skilld.index.offers import offer_in
from skilld.links.survey import Library
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE
from skilld.skills.private_files import is_environment_file
from skilld.skills.sources import effective_or_first
from skilld.skills.tree import read_tree
from skilld.suggest.reach import Reaches


def load(library: Library, name: str, file: str | None, folder: str) -> str:
    """Return the skill as it is offered in this real folder, or another of its files."""
    if not (entries := library.sources.called(name)):
        raise library.unknown_skill_error(name)
    source = effective_or_first(entries)
    reach = Reaches(library).of(source)
    if not (reach and (offer := offer_in(reach, None, folder))):
        message = f"{source.name} is off here, or only the user may call it."
        raise SkilldError("not-offered", source.path, message, Remedy("See why", Why(exactly(source.name))))
    top = os.path.dirname(offer.path)
    if file is not None:
        return _text(top, file)
    others = f"Print another of its files with `{LOAD} {quote(source.link)} FILE`."
    return f"The folder of this skill is {top}. {others}\n\n{_text(top, SKILL_FILE)}"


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
    try:
        data = read_file(real, MOST_SKILL_FILE_BYTES)
    except OSError as failure:
        message = f"{file} cannot be read: {reason(failure)}."
        raise SkilldError("unreadable", path, message, "Give its path from the skill's folder.") from failure
    if "\0" in (text := decode(data)):
        raise SkilldError("unreadable", path, f"{file} is not text.", f"Use it where it is: {path}")
    return text
