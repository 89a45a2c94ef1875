"""`eject`: leaves skilld, so that the agents keep every skill without it."""

import argparse
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from skilld.base.files import make_private_folder
from skilld.base.git import excludes
from skilld.base.git.folders import other_home_refusal
from skilld.base.paths import home, path_and_parents, real_path, tilde, within, within_any
from skilld.base.problems import SkilldError
from skilld.base.requests import SwitchSuggestions
from skilld.base.text import plural
from skilld.cli import hook
from skilld.daemon.service import Service, refuse_other_daemon
from skilld.journal.steps import Step, replacing
from skilld.library.authoring import delete
from skilld.library.shared_files import lack_sentences
from skilld.links.copies.hashing import is_unedited
from skilld.links.on_demand import finder_of
from skilld.links.passes import merge_drivers_of
from skilld.links.store import Store
from skilld.links.survey import Inputs
from skilld.links.surveying import read_library
from skilld.operations.committing import commit, note_final_change, open_library
from skilld.operations.drafts import screened
from skilld.operations.operation import LibraryContext, Operation, combine, preview_of, text_part
from skilld.operations.suggesting import switch_suggestions
from skilld.skills import COPY_MARKER, Source
from skilld.skills.lock_file import BUNDLED, is_only_installed
from skilld.skills.tree import digest_at
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store
from skilld.terminal.asking import confirm, refuse_unless_expected
from skilld.terminal.proposals import add_yes_and_json, print_proposal, stdout_unless_json
from skilld.workspace import hooks as relink_hooks


def propose_eject(context: LibraryContext, store: Store) -> Operation:
    """Propose to replace each link into skilld's data folder, or to a shared plugin, with a real copy.

    A link to a trigger shell is replaced with the full skill. If the managed root is in the data folder,
    the rest of its content is copied to a new folder in the home. A copy from the data folder loses its
    marker, as it may soon be the only one, which no later skilld must remove. The bundled skill goes, unless
    the user has edited it. The prompt hooks go too, so each on-demand skill is listed again.
    """
    bundled = _bundled_skills(context)
    own = [*bundled, finder_of(context.library.inputs)]
    shells = context.library.contribution.shells
    full_skills = {shell.real: real_path(path) for path, shell in shells.items()}
    links = [_replace_links(context, target, own, full_skills) for target in context.library.listings]
    copies = [_release_copies(context, target, own, full_skills) for target in context.library.listings]
    links.append(_list_on_demand(context, store))
    copied = {step.new for part in links for step in part.steps if step.new}
    rest = _save_the_rest(context, settled=copied | {source.real for source in bundled})
    removals = (_remove_bundled(context, each) for each in bundled)
    has_hooks = context.library.inputs.machine.suggesting
    hooks = switch_suggestions(context, SwitchSuggestions("off")) if has_hooks else text_part()
    return screened(
        context, combine("eject", [*links, *copies, rest, *removals, hooks, _lost_needs(context)])
    )


def _lost_needs(context: LibraryContext) -> Operation:
    """Return the part that names what a skill reaches in the data folder, and its copy will not."""
    library, data = context.library, real_path(context.places.data)
    warnings: list[str] = []
    for source, needs in library.needs.by_source.items():
        beside = {each.link for each in library.needs.shared_folders(source, library.scans)}
        beside.update(each.skill.link for each in needs if each.skill)
        reached = (each.reference for each in needs if each.is_there and each.reference.is_relative)
        lost = (each for each in reached if within(source.real, data) and each.sibling not in beside)
        warnings += lack_sentences(source.name, (("that is not copied with it", each) for each in lost))
    return Operation(command="", warnings=tuple(warnings))


def _list_on_demand(context: LibraryContext, store: Store) -> Operation:
    """Return the part that puts each on-demand skill where a pass would if it were listed."""
    library, data = context.library, real_path(context.places.data)
    if not (sources := {each.link: each for each in library.placements.on_demand(library.sources.effective)}):
        return text_part()
    listed = read_library(
        library.inputs._replace(policy=context.policy._replace(on_demand=frozenset())), store
    )
    steps, count = [], len(sources)
    for target, links in listed.layout.links.items():
        sources |= {name: each for name, each in links.items() if not each.linkable}  # the shared folders
        for name in sorted(
            sources.keys() & links.keys() - set(os.listdir(target) if os.path.isdir(target) else ())
        ):
            step = Step(f"{target}/{name}", expected=None, new=sources[name].real, relink=(data,))
            may_go = within(sources[name].real, data) or sources[name].root.plugin
            if not (listed.routes.folders[target].copies or may_go):
                os.symlink(sources[name].path, link := context.new_folder(name))
                step = step._replace(new=link, relink=None)
            steps.append(step)
    line = f"List {plural(count, 'on-demand skill')} again, as nothing will suggest them."
    return Operation(command="", steps=tuple(steps), lines=(line,))


def _replace_links(
    context: LibraryContext, target: str, bundled: Sequence[Source], full_skills: Mapping[str, str]
) -> Operation:
    """Return the part for the links in the target with this real path."""
    listing, data = context.library.listings[target], real_path(context.places.data)
    # The next upgrade of a plugin may move its skills, and then nothing follows them.
    of_plugins = (each.path for each in context.library.layout.links[target].values() if each.root.plugin)
    steps, going = [], {data, context.places.data, *of_plugins}
    for name in sorted(listing.links):
        link = f"{target}/{name}"
        if _leads_to_bundled(listing.destination(name), bundled):
            steps.append(replacing(link, None))
        elif within_any(listing.destination(name), going):
            content = full_skills.get(real_path(link), real_path(link))
            if os.path.isdir(content):
                steps.append(Step(link, expected=digest_at(link), new=content, relink=(data,)))
    count = sum(step.new is not None for step in steps)
    copies = "a real copy" if count == 1 else "real copies"
    line = f"Replace {plural(count, 'link')} in {tilde(listing.folder.path)} with {copies}."
    return Operation(command="", steps=tuple(steps), lines=(line,) if count else ())


def _release_copies(
    context: LibraryContext, target: str, bundled: Sequence[Source], full_skills: Mapping[str, str]
) -> Operation:
    """Return the part for the copies that a pass has made in the target with this real path."""
    listing, data = context.library.listings[target], real_path(context.places.data)
    removals, releases = [], []
    for name, marker in sorted(listing.markers.items()):
        copy = f"{target}/{name}"
        if _leads_to_bundled(marker.source, bundled) and is_unedited(copy):
            removals.append(replacing(copy, None))
        elif within_any(marker.source, (data, context.places.data)):
            releases.append(_release(context, copy, full_skills.get(real_path(marker.source))))
    skills, folder = plural(len(releases), "copied skill"), tilde(listing.folder.path)
    line = f"Leave {skills} in {folder} to you, without skilld's marker."
    return Operation(command="", steps=(*removals, *releases), lines=(line,) if releases else ())


def _save_the_rest(context: LibraryContext, settled: set[str]) -> Operation:
    """Return the part that saves what the managed root holds beside these real paths, if that is to go."""
    managed = real_path(context.managed.path)
    above = {folder for path in settled for folder in path_and_parents(path)}
    rest = _not_copied(managed, settled, above) if _is_in_data(context) else []
    if not rest:
        return text_part()
    spare, data = free_eject_folder(), real_path(context.places.data)
    steps = (
        Step(f"{spare}/{os.path.relpath(path, managed)}", expected=None, new=path, relink=(data,))
        for path in rest
    )
    line = f"Copy the rest of {tilde(managed)}, such as disabled skills, to {tilde(spare)}."
    return Operation(command="", steps=tuple(steps), lines=(line,))


def _remove_bundled(context: LibraryContext, source: Source) -> Operation:
    """Return the part for a bundled skill's own folder. In the data folder, it goes with that."""
    part = text_part(f"Remove the skill {source.name}, which teaches skilld's commands.")
    if _is_in_data(context):
        return part
    deletion = delete(context, source.name, source.path)
    return part._replace(steps=deletion.steps, lock_file_entries=deletion.lock_file_entries)


def _is_in_data(context: LibraryContext) -> bool:
    """Tell whether the managed root lies in the data folder, which the user will delete."""
    return within(real_path(context.managed.path), real_path(context.places.data))


def _bundled_skills(context: LibraryContext) -> list[Source]:
    """Return the skills that came with skilld, and that nobody has edited."""
    origins = context.library.origins
    return [
        source
        for folder, source in origins.sources.items()
        if origins.installed[folder].origin.kind == BUNDLED
        and is_only_installed(source, origins.installed[folder])
    ]


def _leads_to_bundled(path: str, bundled: Iterable[Source]) -> bool:
    return any(path in (source.path, source.real) for source in bundled)


def _release(context: LibraryContext, copy: str, full_skill: str | None) -> Step:
    """Return the step that makes a copy the user's. An unedited trigger shell becomes the full skill."""
    if full_skill and is_unedited(copy):
        return replacing(copy, full_skill)._replace(relink=(real_path(context.places.data),))
    return replacing(f"{copy}/{COPY_MARKER}", None)


def free_eject_folder() -> str:
    """Return `~/skilld-ejected`, or if that is taken the first free one of `~/skilld-ejected-2`, ..."""
    path = first = f"{home()}/skilld-ejected"
    number = 1
    while os.path.lexists(path):
        number += 1
        path = f"{first}-{number}"
    return path


def _not_copied(folder: str, copied: set[str], above: set[str]) -> list[str]:
    """Return everything in the folder that is not one of the `copied` real paths, nor inside one.

    `above` has those paths, and the folders above them.
    """
    if folder in copied or not os.path.isdir(folder):
        return []
    rest = []
    for name in sorted(os.listdir(folder)):
        path = f"{folder}/{name}"
        if path in above and not os.path.islink(path):
            rest += _not_copied(path, copied, above)
        elif real_path(path) not in copied:
            rest.append(path)
    return rest


class Removal(NamedTuple):
    """A part of ejecting that `undo` cannot take back."""

    lines: list[str]
    run: Callable[[], object]


def _removals(
    store: Store, context: LibraryContext, service: Service | None, copies: Operation
) -> Iterator[Removal]:
    inputs = context.library.inputs
    if service:
        yield Removal([f"Remove the service, {tilde(service.platform.file)}."], service.uninstall)
    for top in _in_this_home(inputs, hook.hooked_checkouts(store).load()):
        line = f"Remove the commit hook from {tilde(top)}."
        yield Removal([line], partial(hook.uninstall, inputs, store, top))
    connected = _in_this_home(inputs, {connection.top for connection in store.connected()})
    for top in connected:
        line = f"Remove the relink hooks from {tilde(top)}. Its wiring stays."
        yield Removal([line], partial(_with_lock, store, relink_hooks.uninstall, top, []))
    for driver in merge_drivers_of(context.library):
        if driver.is_installed:
            line = f"Remove skilld's merge driver from {tilde(driver.top)}."
            yield Removal([line], partial(_with_lock, store, driver.uninstall))
    # A connected checkout's wiring is private to this user, and must never be committed for the team.
    wired = excludes.files_with_blocks(connected)
    for path in excludes.files_with_blocks([*context.library.routes.folders, *connected]):
        if not inputs.other_homes.containing(path):
            lines = [f"Remove skilld's block from {tilde(path)}."]
            lines += (
                f"  git will then show the links in {tilde(each)}. Remove them, or keep them out of commits."
                for each in _targets_that_keep_links(store, copies)
                if path not in wired and path in excludes.files_with_blocks([each])
            )
            yield Removal(lines, partial(_with_lock, store, excludes.drop_blocks, path, path in wired))


def _with_lock(store: Store, change: Callable[..., object], *arguments: object) -> None:
    with store.lock():
        change(*arguments)


def _targets_that_keep_links(store: Store, proposal: Operation) -> list[str]:
    """Return the targets that still have a link of skilld's after this proposal."""
    replaced = {step.place for step in proposal.steps}
    return sorted(
        target
        for target, names in store.ledger.load().links.items()
        if any(f"{target}/{name}" not in replaced for name in names)
    )


def _in_this_home(inputs: Inputs, checkouts: Iterable[str]) -> list[str]:
    """Return the checkouts that still exist, and whose hooks are not those of another home."""
    existing = filter(os.path.isdir, checkouts)
    return sorted(top for top in existing if not other_home_refusal(top, inputs.other_homes))


def _installed_service(store: Store) -> Service | None:
    with suppress(SkilldError):  # there is no service manager, and so no service
        service = Service(store)
        return service if service.is_installed else None
    return None


def _eject(store: Store, copies: Operation, removals: Sequence[Removal]) -> str | None:
    """Return the id of the journal's entry, if any link was replaced."""
    spare = free_eject_folder()
    if any(within(step.place, spare) for step in copies.steps):
        make_private_folder(spare)  # like the data folder, whose content it gets
    # The copies come first: if they fail, everything still works as before.
    entry = (
        commit(store, copies, then_pass=False, despite_use=True).entry if copies.changes_something else None
    )
    for removal in removals:
        removal.run()
    if (removals or copies.lines) and not entry:
        note_final_change(store, "eject")
    return entry.id if entry else None


def _run_eject(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    service = _installed_service(store)
    refuse_other_daemon(store, service.platform if service else None)
    with open_library(store) as context:
        copies = propose_eject(context, store)
        removals = list(_removals(store, context, service, copies))
        final_lines = [line for removal in removals for line in removal.lines]
        lines = [*final_lines, *copies.lines]
        with stdout_unless_json(arguments):
            shown = copies._replace(lines=tuple(lines or ["Nothing depends on skilld."]))
            print_proposal(arguments, shown)
        preview = preview_of(copies, [{"action": "other", "text": line} for line in final_lines])
        (confirm if lines else refuse_unless_expected)(arguments, lambda: preview)
        entry_id = _eject(store, copies, removals)
    folders = list(dict.fromkeys((store.places.data, store.places.state, store.places.cache)))
    if arguments.json:
        output.json({"changed": bool(lines), "id": entry_id, "folders": folders, "plan": preview._asdict()})
    else:
        output.line("You can now uninstall skilld, and delete ", ", ".join(map(tilde, folders)), ".")
        output.line("That also deletes the history, the trash, kept drafts, and any edits to trigger shells.")
    return 0


EJECT_COMMAND = Subcommand(
    description="""Leave skilld: remove the service, the hooks, the bundled skill and the blocks in git's
exclude files, and replace each link into skilld's own folders or a plugin with a real copy.
Links into your own roots stay, and go on working.""",
    example="skilld eject",
    configure=add_yes_and_json,
    run=_run_eject,
)
