"""`skilld resolve`."""

import argparse
import os

from skilld.actions.batches import propose_for_each
from skilld.actions.library import open_library
from skilld.actions.selecting import Selected, Selection, select
from skilld.catalog.resolve import effective_or_first
from skilld.cli.common import add_selectors, open_store
from skilld.cli.proposals import add_yes_and_json, confirm_and_apply, stdout_unless_json
from skilld.cli.variants import choose_variant
from skilld.engine.store import Store
from skilld.library import resolving
from skilld.library.operation import LibraryContext, Operation, text_part
from skilld.library.resolving import Keep
from skilld.problems import InputError, Remedy
from skilld.requests import ListSkills
from skilld.system.paths import absolute

DESCRIPTION = """Settle a real folder in an agent's folder that has the name of a skill in your library,
or a copy of skilld's that was edited. An identical copy goes to the trash. Where one differs, you see the
diff and choose."""
EXAMPLE = """skilld resolve --all
skilld resolve deploy --keep copy"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    parser.add_argument("--all", action="store_true", help="every such copy")
    parser.add_argument(
        "--keep", choices=[each.value for each in Keep], help="whose content stays, if they differ"
    )
    parser.add_argument(
        "--from", dest="chosen", metavar="PATH", help="the copy to keep, if there are several"
    )
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    has_bad_from = arguments.chosen and (len(arguments.name) != 1 or arguments.keep == Keep.LIBRARY)
    if bool(arguments.name) == arguments.all or has_bad_from:
        message = "resolve takes either skills or --all, and --from goes with one skill whose copy is kept."
        raise InputError("usage", "resolve", message, Remedy("See the copies", ListSkills()))
    return resolve(arguments, open_store(arguments))


def resolve(arguments: argparse.Namespace, store: Store) -> int:
    """Settle the named skills' copies, or all, and ask where they differ."""
    with open_library(store, arguments.verbose) as context:
        proposal = _propose(arguments, context, {})
        with stdout_unless_json(arguments):
            kept = {
                each.name: path
                for each in proposal.differing_copies
                if (path := choose_variant(each, arguments))
            }
        if kept:  # the user has just seen the diffs
            proposal = _propose(arguments, context, kept)._replace(diff=())
        return confirm_and_apply(arguments, store, proposal)


def _propose(arguments: argparse.Namespace, context: LibraryContext, kept: dict[str, str]) -> Operation:
    """`kept` has the path that the user chose for a skill: that of its source, or of a copy."""
    edited = {
        name: context.catalog.called(name) for name in map(os.path.basename, context.survey.edited_copies())
    }
    copied = [
        *context.survey.leftover_copies().values(),
        *map(effective_or_first, filter(None, edited.values())),
    ]
    names = sorted({*(source.name for source in copied), *(name for name in edited if not edited[name])})
    selection = (
        Selection(list(map(Selected, names)), [], False)
        if arguments.all
        else select(context.survey, arguments.name)
    )
    if not selection.is_one_name:
        with_copies = [each for each in selection.skills if each.name in names or each.name in arguments.name]
        if not (with_copies or selection.failures):
            return text_part("There is no leftover copy.")
        selection = selection._replace(skills=list({each.name: each for each in with_copies}.values()))
    sources = {source.path for source in copied}

    def propose_one(skill: Selected) -> Operation:
        path = next(iter(kept.values()), None) if selection.is_one_name else kept.get(skill.name)
        if path in sources:
            return resolving.resolve(context, skill.name, Keep.LIBRARY)
        chosen = path or (arguments.chosen and absolute(arguments.chosen))
        return resolving.resolve(context, skill.name, arguments.keep and Keep(arguments.keep), chosen)

    return propose_for_each("resolve", selection, propose_one)
