"""The library commands that change skills: their flags, which become a request."""

import argparse
from functools import partial

from skilld.base.problems import InputError, Remedy
from skilld.base.requests import (
    Add,
    Adopt,
    Delete,
    Edit,
    Install,
    ListSkills,
    Move,
    RenameSkill,
    Resolve,
    Restore,
    Update,
    exactly,
)
from skilld.library.adoption import adopt_quiet_skills
from skilld.library.fetching.choosing import offers_at
from skilld.library.merging import Side
from skilld.library.merging_keys import merge_for_git
from skilld.library.proposing import LibraryRequest, open_context
from skilld.library.terminal import (
    Onlooker,
    add_timeout,
    offer_json,
    print_offers,
    run_request,
    usage_error,
)
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_project, add_selectors, moment, open_store, request_of
from skilld.terminal.proposals import add_yes_and_json
from skilld.terminal.several import run_for_each


def _run(kind: type[LibraryRequest], arguments: argparse.Namespace) -> int:
    return run_request(arguments, request_of(kind, arguments))


def _add_root_or_project(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--root", metavar="R", help="put it in this root, and not in the managed one")
    group.add_argument(
        "--project", action="store_true", help="put it in the current project, to be committed"
    )


def _add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--file",
        metavar="F",
        help="take the text from this file, or the whole skill from this folder; - is standard input",
    )


def _add_conflict_flags(group: "argparse._MutuallyExclusiveGroup") -> None:
    for side, text in ((Side.MINE, "keep your lines"), (Side.THEIRS, "take the new lines")):
        group.add_argument(
            f"--{side}", dest="winner", action="store_const", const=side, help=f"in a conflict, {text}"
        )


def _configure_add(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="lower-case letters, digits and hyphens")
    _add_file(parser)
    _add_root_or_project(parser)
    add_yes_and_json(parser)


ADD_COMMAND = Subcommand(
    description="""Add a skill to the managed root: a whole folder, or a SKILL.md from a template in $EDITOR,
a file or standard input.""",
    example="""skilld add code-review
skilld add code-review --file ~/drafts/code-review""",
    configure=_configure_add,
    run=partial(_run, Add),
)


def _configure_edit(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--root", metavar="R", help="the source in this root, not the effective one")
    parser.add_argument("--path", metavar="FILE", help="this file of the skill, and not its SKILL.md")
    _add_file(parser)
    add_yes_and_json(parser)


def _run_edit(arguments: argparse.Namespace) -> int:
    return run_request(arguments, request_of(Edit, arguments, names=exactly(arguments.name)))


EDIT_COMMAND = Subcommand(
    description="""Edit one file of a skill, or give it all the files of a folder, after seeing the diff.
In a shared root, a change that brings in a leak is refused.""",
    example="""skilld edit deploy
skilld edit deploy --path scripts/ship.sh
skilld edit deploy --file ~/drafts/deploy""",
    configure=_configure_edit,
    run=partial(run_for_each, run_one=_run_edit),
)


def _configure_rename(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs=1)
    parser.add_argument("new", metavar="NEW", help="lower-case letters, digits and hyphens")
    add_yes_and_json(parser)


def _run_rename(arguments: argparse.Namespace) -> int:
    return run_request(arguments, RenameSkill(arguments.name[0], arguments.new))


RENAME_COMMAND = Subcommand(
    description="""Change a skill's folder and its name together, in any root.
Its history, its origin and your choices follow, and `update` still merges.""",
    example="skilld rename pdf pdf-forms",
    configure=_configure_rename,
    run=_run_rename,
)


def _configure_delete(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    add_project(parser)
    add_yes_and_json(parser)


DELETE_COMMAND = Subcommand(
    description="Move skills from the managed root to the trash. For any other skill, use `disable`.",
    example="skilld delete deploy",
    configure=_configure_delete,
    run=partial(_run, Delete),
)


def _configure_adopt(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    parser.add_argument("--all", action="store_true", help="every skill that was found outside the roots")
    parser.add_argument("--from", dest="chosen", metavar="PATH", help="the copy to keep, where they differ")
    _add_root_or_project(parser)
    parser.add_argument(
        "--link", action="store_true", help="where a skill is a link into a git checkout, keep it a link"
    )
    parser.add_argument("--for-daemon", help=argparse.SUPPRESS)
    add_yes_and_json(parser)


def _run_adopt(arguments: argparse.Namespace) -> int:
    if arguments.for_daemon:
        store = open_store(arguments)
        # The daemon reads the new log lines from this output.
        store.log.echo = lambda lines: print(*lines, sep="\n", flush=True)
        adopt_quiet_skills(store)
        return 0
    if arguments.project and arguments.link:
        raise usage_error("adopt", "--link does not go with --project, as other clones would lack the skill.")
    arguments.all |= arguments.project and not arguments.name
    if bool(arguments.name) == arguments.all or (arguments.chosen and len(arguments.name) != 1):
        message = "adopt takes either skills or --all, and --from goes with one skill."
        raise InputError("usage", "adopt", message, Remedy("See what was found", ListSkills()))
    return _run(Adopt, arguments)


ADOPT_COMMAND = Subcommand(
    description="""Copy skills from the agents' folders, or from another root, into the managed root.
Copies in the agents' folders go to the trash, and are replaced by links. Where copies differ, you choose.
With --project, move the project's skills that only some agents find to .agents/skills.""",
    example="""skilld adopt --all
skilld adopt --project
skilld adopt deploy --from ~/.claude/skills/deploy
skilld adopt review --root team""",
    configure=_configure_adopt,
    run=_run_adopt,
)


def _configure_resolve(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    parser.add_argument("--all", action="store_true", help="every such copy, and git's conflicts")
    _add_conflict_flags(parser.add_mutually_exclusive_group())
    parser.add_argument("--for-git", nargs=3, help=argparse.SUPPRESS)
    parser.add_argument("--keep", choices=["library", "copy"], help="whose content stays, if they differ")
    parser.add_argument(
        "--from", dest="chosen", metavar="PATH", help="the copy to keep, if there are several"
    )
    add_yes_and_json(parser)


def _run_resolve(arguments: argparse.Namespace) -> int:
    if arguments.for_git:
        return int(not merge_for_git(*arguments.for_git))
    if arguments.winner and not arguments.all:
        raise usage_error("resolve", "--mine and --theirs go with --all. For a copy, use --keep.")
    has_bad_from = arguments.chosen and (len(arguments.name) != 1 or arguments.keep == "library")
    if bool(arguments.name) == arguments.all or has_bad_from:
        message = "resolve takes either skills or --all, and --from goes with one skill whose copy is kept."
        raise InputError("usage", "resolve", message, Remedy("See the copies", ListSkills()))
    return _run(Resolve, arguments)


RESOLVE_COMMAND = Subcommand(
    description="""Settle a real folder in an agent's folder that has the name of a skill in your library,
or a copy of skilld's that was edited. An identical copy goes to the trash. Where one differs, you see the
diff and choose. With --all it also merges, by key, a policy or a lock file that has a conflict from git.""",
    example="""skilld resolve --all
skilld resolve deploy --keep copy""",
    configure=_configure_resolve,
    run=_run_resolve,
)


def _configure_move(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--root", metavar="R", required=True, help="the root to move them to")
    add_yes_and_json(parser)


MOVE_COMMAND = Subcommand(
    description="""Move skills to another root. Their links and their history follow.
A skill with a leak is not moved into a shared root.""",
    example="skilld move review --root team",
    configure=_configure_move,
    run=partial(_run, Move),
)


def _configure_restore(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    parser.add_argument(
        "--at",
        metavar="WHEN",
        type=moment,
        help="as it was then: a duration ago such as 2h, or a date and time",
    )
    parser.add_argument("--lost", action="store_true", help="bring back every skill that `status` calls lost")
    add_yes_and_json(parser)


def _run_restore(arguments: argparse.Namespace) -> int:
    has_version = len(arguments.name) == 2 and arguments.name[1].isdecimal()
    arguments.version = int(arguments.name.pop()) if has_version else None
    if arguments.lost and (arguments.name or arguments.at is not None):
        raise usage_error("restore", "--lost takes neither a name nor --at.")
    if not (arguments.lost or arguments.name):
        raise usage_error("restore", "Name a skill, or give --lost.")
    if has_version and arguments.at is not None:
        raise usage_error("restore", "Give either a version or --at, and not both.")
    return _run(Restore, arguments)


RESTORE_COMMAND = Subcommand(
    description="""Bring back an earlier version of a skill from the history, after showing the diff.
By default that is the last version of a skill that is gone, and the one before the present for any other.
After one name, a number is the version, as `skilld history NAME` lists it.""",
    example="""skilld restore notes
skilld restore notes 12
skilld restore notes --at 2h
skilld restore --lost""",
    configure=_configure_restore,
    run=_run_restore,
)


def _configure_install(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs="?")
    parser.add_argument(
        "names", metavar="NAME", nargs="*", help="a skill, a pattern, or a marketplace's plugin"
    )
    parser.add_argument(
        "-s",
        "--skill",
        metavar="NAME",
        action="append",
        default=[],
        help="the same, as other installers write it",
    )
    parser.add_argument("--all", action="store_true", help="every skill that the source offers")
    parser.add_argument("--list", action="store_true", help="only list the source's skills")
    parser.add_argument("--as", dest="new_name", metavar="NEW", help="install one skill under this name")
    parser.add_argument("--ref", help="a branch, tag or commit")
    parser.add_argument("--path", metavar="FOLDER", help="only this folder of the source")
    parser.add_argument(
        "--no-deps", action="store_true", help="leave out the skills and files that they need"
    )
    add_project(parser)
    mode = parser.add_mutually_exclusive_group()
    _add_conflict_flags(mode)
    mode.add_argument(
        "--force", action="store_true", help="with --project: your skill replaces the project's"
    )
    add_timeout(parser)
    add_yes_and_json(parser)


def _run_install(arguments: argparse.Namespace) -> int:
    names = [*arguments.names, *arguments.skill]
    if names == ["*"]:  # how other installers say --all
        names, arguments.all = [], True
    needs_source = (
        names
        or arguments.new_name is not None
        or arguments.ref
        or arguments.path
        or arguments.list
        or arguments.force
    )
    has_source = arguments.source is not None
    if (names and (arguments.all or arguments.list)) or (arguments.winner if has_source else needs_source):
        raise usage_error("install", "Those arguments do not go together.")
    request = request_of(Install, arguments, names=names)
    if not arguments.list:
        return run_request(arguments, request)
    with open_context(open_store(arguments), Onlooker(arguments), request) as context:
        _, offers = offers_at(context.fetcher, arguments.source, request.ref, request.path)
    if arguments.json:
        output.json({"skills": [offer_json(offer) for offer in offers]})
    elif offers:
        print_offers(offers)
    else:
        output.line("It offers no skills.")
    return 0


INSTALL_COMMAND = Subcommand(
    description="""Install skills into the managed root, and record where they came from.
A SOURCE is a folder, an archive, a git URL, a page of a forge, OWNER/REPO[/FOLDER][@REF or @SKILL] on GitHub,
a Claude marketplace in any of those, a site with a .well-known index, a Memoh Supermarket's address,
a catalog's name, or `bundled`. An older or edited copy of a skill gets its origin, and keeps your edits.
With no source, it makes the library match its lock file, and keeps your edits.
With --project, skills go into the current project, to be committed. SOURCE may then be your own skill.""",
    example="""skilld install anthropics/skills pdf
skilld install anthropics/skills --list
skilld install https://git.example.com/team/skills.git --ref v2 --path review --all
skilld install anthropics/skills pdf --project
skilld install""",
    configure=_configure_install,
    run=_run_install,
)


def _configure_update(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    add_project(parser)
    parser.add_argument(
        "--diff", action="store_true", help="print the diff, without changes of white space alone"
    )
    parser.add_argument(
        "--safe", action="store_true", help="ask nothing, and skip each update that gains a capability"
    )
    mode = parser.add_mutually_exclusive_group()
    _add_conflict_flags(mode)
    mode.add_argument("--force", action="store_true", help="merge nothing; your edits go to the trash")
    mode.add_argument("--pin", action="store_true", help="leave the named skills as they are from now on")
    mode.add_argument("--unpin", action="store_true", help="follow the sources of the named skills again")
    add_timeout(parser)
    add_yes_and_json(parser)


def _run_update(arguments: argparse.Namespace) -> int:
    if (arguments.pin or arguments.unpin) and (arguments.safe or not arguments.name):
        raise usage_error("update", "--pin and --unpin need a skill, and do not go with --safe.")
    return _run(Update, arguments)


UPDATE_COMMAND = Subcommand(
    description="""Bring installed skills to the newest version in their sources, after a line or two on each.
It first says what each skill gains, such as a script or a host, and asks about those skills one by one.
Your edits are merged, and disables and filters stay. A skill with a conflict stays as it is.""",
    example="""skilld update
skilld update --safe   # in a timer
skilld update pdf --diff
skilld update pdf --pin""",
    configure=_configure_update,
    run=_run_update,
)
