"""`check --project`: checks the skills that travel with a project. It needs no config, and stores nothing."""

import os
from collections.abc import Iterator, Sequence
from functools import partial

from skilld.base.git.commands import is_tracked
from skilld.base.lines import problem_groups
from skilld.base.paths import PROJECT_SKILLS, read_link, tilde
from skilld.base.problems import (
    InputError,
    Problem,
    Remedy,
    Shell,
    any_error,
    error,
    problems_json,
    tally,
    undismissed,
    warning,
)
from skilld.base.requests import Command, Delete, Install, exactly
from skilld.base.text import join_words, plural, quote
from skilld.checks.model import Progress, Report
from skilld.checks.running import all_checks, check_run_for, default_options
from skilld.config.check_results import CheckStatus
from skilld.library.project import open_project, project_library
from skilld.links.inputs import Accept, load_inputs
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.links.surveying import take_survey
from skilld.operations.project import PROJECT_LINKS, Project
from skilld.skills.dismissals import with_dismissals
from skilld.skills.lock_file import is_modified

_FIX = Install(project=True)


def check_project(store: Store, folder: str, strict: bool, progress: Progress) -> dict[str, Report]:
    """Return the report of each check, by its name. Raise if the project has nothing to check."""
    inputs = load_inputs(store, Accept.OTHER_CONFIG)
    home = take_survey(inputs, store)
    project = open_project(store, home, folder)
    survey = project_library(home, project, with_claudes=True)._replace(problems=())
    own = [entry.source.path for entry in survey.sources.entries]
    lock_file = [project.lock_file] if os.path.exists(project.lock_file) else []
    if not (own or lock_file):
        message = f"{tilde(project.top)} has no skills of its own, so there is nothing to check."
        raise InputError(
            "no-project-skills",
            project.top,
            message,
            Remedy("Add a skill", Command("install SOURCE --project")),
        )
    skills, listed = (
        plural(len(survey.sources.entries), "skill"),
        plural(len(survey.origins.lock_file_entries), "skill"),
    )
    dismiss = partial(with_dismissals, policy=inputs.policy, sources=survey.sources)
    reports = {
        "lock": _report(dismiss(_lock_file_problems(survey)), f"{listed} with an origin", strict),
        "links": _report(
            dismiss((*survey.scans[0].problems, *_link_problems(project, survey))), skills, strict
        ),
    }
    for name, paths in {"lint": [], "leaks": [*own, *lock_file], "capabilities": own}.items():
        check = all_checks()[name]
        options = default_options(check, strict=strict, paths=paths)
        request = check_run_for(name, store, inputs, options)  # with no paths, a check reads the survey
        reports[name] = check.run(request._replace(survey=lambda: survey, progress=progress))
    return reports


def _report(problems: Sequence[Problem], subject: str, strict: bool) -> Report:
    has_failed = any_error(problems) or (strict and undismissed(problems))
    return Report(
        status=CheckStatus.FAILED if has_failed else CheckStatus.OK,
        summary=f"{join_words(tally(problems)) or 'no problem'} in {subject}",
        content={"problems": problems_json(problems)},
        groups=problem_groups(problems),
    )


def _lock_file_problems(survey: Survey) -> Iterator[Problem]:
    origins = survey.origins
    if origins.failure:
        yield origins.failure
    for folder in origins.missing:
        remedy = Remedy("Fetch it", _FIX, "Or drop it", Delete(exactly(folder), project=True))
        yield error("lock-differs", folder, f"The lock file has {folder}, and the project does not.", remedy)
    for folder, source in origins.sources.items():
        if is_modified(source.real, entry := origins.lock_file_entries[folder]) is not False:
            message = f"{folder} differs from what was installed from {entry.origin.short}."
            log = f"git log -p -- {quote(f'{PROJECT_SKILLS}/{folder}')}"
            remedy = Remedy(
                "An update keeps edits. If nobody made any, git may ignore one of its files.",
                "See",
                Shell(log),
            )
            yield warning("edited", folder, message, remedy)


def _link_problems(project: Project, survey: Survey) -> Iterator[Problem]:
    folders = project.skill_folders(entry.source for entry in survey.sources.entries)
    for folder in (folder for folder in folders if not project.has_right_link(folder)):
        place = f"{project.links}/{folder}"
        if os.path.isdir(place) and not os.path.islink(place):  # as `skills add --copy` leaves it
            message = f"{PROJECT_LINKS}/{folder} is a folder of its own, which no update will follow."
            compare = f"diff -r {quote(f'{PROJECT_SKILLS}/{folder}')} {quote(f'{PROJECT_LINKS}/{folder}')}"
            remedy = Remedy(
                "Compare them", Shell(compare), "Keep what you need, remove that folder, and then", _FIX
            )
            yield warning("conflict", place, message, remedy)
        else:
            message = f"{PROJECT_LINKS}/{folder} is not a relative link to {PROJECT_SKILLS}/{folder}."
            first = "Remove what is there, and then" if os.path.exists(place) else "Make it"
            yield error("link-missing", place, message, Remedy(first, _FIX))
    for name in sorted(os.listdir(project.links)) if os.path.isdir(project.links) else ():
        place = f"{project.links}/{name}"
        text, shown = read_link(place) or "", f"{PROJECT_LINKS}/{name}"
        if not text or name in folders:
            continue
        if text.startswith("/") and is_tracked(place):
            message = f"{shown} is an absolute link that git tracks, and works on one machine only."
            yield error(
                "link-absolute",
                place,
                message,
                Remedy("Take it out of git", Shell(f"git rm --cached {quote(shown)}")),
            )
        elif not (os.path.exists(place) or place in project.private_links):
            yield error(
                "dangling", place, f"{shown} leads nowhere.", Remedy("Remove it", Shell(f"rm {quote(shown)}"))
            )
    for folder in project.ignored_by_git():
        message = f"git ignores {folder}, so what is added there reaches no other clone."
        yield warning("git-ignored", folder, message, "Take that folder out of .gitignore.")
