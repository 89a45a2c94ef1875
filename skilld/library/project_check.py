"""`check --project`: checks the skills that travel with a project. It needs no config, and stores nothing."""

import os
from collections.abc import Iterable, Iterator, Sequence

from skilld.agents import registry, title
from skilld.agents.quirks import Trait
from skilld.base.git.commands import is_tracked
from skilld.base.lines import problem_groups, single_line
from skilld.base.paths import PROJECT_SKILLS, read_link, real_path, tilde, within
from skilld.base.problems import (
    InputError,
    Problem,
    Remedy,
    Severity,
    Shell,
    any_error,
    error,
    problems_json,
    tally,
    undismissed,
    warning,
)
from skilld.base.requests import Adopt, Command, Delete, Dismiss, Install, exactly
from skilld.base.text import join_words, plural, quote
from skilld.checks.lint import report_on
from skilld.checks.lint.library import lint
from skilld.checks.lint.rules import Note
from skilld.checks.model import Progress, Report
from skilld.checks.running import all_checks, check_run_for, default_options
from skilld.checks.scanning import Rule, Sarif, SarifResult
from skilld.config.check_results import CheckStatus
from skilld.config.policy import Policy
from skilld.library.project import open_project, project_library
from skilld.library.project_copies import routes_to
from skilld.links.inputs import Accept, load_inputs
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.links.surveying import take_survey
from skilld.operations.project import OWN_FOLDERS, PROJECT_LINKS, Project
from skilld.skills import SKILL_FILE
from skilld.skills.dismissals import NOT_LOADED, with_dismissals
from skilld.skills.lock_file import is_modified

_FIX = Install(project=True)
# These stop no agent, and in a skill that the team has not edited only its author can follow them.
_ADVICE_TO_AUTHORS = ("long-file", "long-compatibility", "name-mismatch", "cut-at-hash", Trait.INNER_SKILL)
_NOT_SCANNED = ("dangling", "skill-refused")  # the scan's warnings about a skill that is left out


def check_project(store: Store, folder: str, strict: bool, progress: Progress) -> dict[str, Report]:
    """Return the report of each check, by its name. Raise if the project has nothing to check."""
    inputs = load_inputs(store, Accept.OTHER_CONFIG)
    home = take_survey(inputs, store)
    project = open_project(store, home, folder)
    survey, team = (
        project_library(home, project, everywhere=True),
        Policy(dismissed=project.policy().dismissed),
    )
    survey = survey._replace(problems=(), inputs=survey.inputs._replace(policy=team))
    own = [source.path for source in survey.sources.all]
    files = list(filter(os.path.exists, [project.lock_file]))
    notes = list(_notes(survey))
    of_scans = [
        each._replace(severity=Severity.ERROR) if each.code in _NOT_SCANNED else each
        for scan in survey.scans
        for each in scan.problems
        if scan.root.managed or each.code != "dangling"
    ]
    links = (*of_scans, *_link_problems(project, survey), *_place_problems(project, survey))
    if not (own or files or notes or any_error(links)):
        message = f"{tilde(project.top)} has no skills of its own, so there is nothing to check."
        remedy = Remedy("Add a skill", Command("install SOURCE --project"))
        raise InputError("no-project-skills", project.top, message, remedy)
    # What the user has dismissed for the library says nothing about an error of the project.
    dismissed = team.dismissed | {each for each in inputs.policy.dismissed if each.code != NOT_LOADED}

    def report(problems: Iterable[Problem], subject: str) -> Report:
        problems = with_dismissals(problems, Policy(dismissed=dismissed), survey.sources)
        return _report(project, problems, subject, strict)

    def is_accepted(rule: str, path: str) -> bool:
        return any(team.dismisses(rule, each.name) for each in survey.sources.all if within(path, each.path))

    folders = [scan.real for scan in survey.scans if not scan.failure]
    listed = plural(len(survey.origins.lock_file_entries), "skill")
    reports = {
        "lock": report(_lock_file_problems(survey), f"{listed} with an origin"),
        "links": report(links, plural(len(own), "skill")),
        "lint": _lint_report(notes, len(survey.sources.effective), strict),
    }
    for name, paths in {"leaks": [*own, *files] or folders, "capabilities": own}.items():
        check = all_checks()[name]
        options = default_options(check, strict=strict, paths=paths, sarif=True)
        request = check_run_for(name, store, inputs, options)  # with no paths, a check reads the survey
        reports[name] = check.run(
            request._replace(survey=lambda: survey, progress=progress, is_accepted=is_accepted)
        )
    return {
        name: each._replace(sarif=each.sarif and each.sarif._replace(bases=[project.top]))
        for name, each in reports.items()
    }


def _report(project: Project, problems: Sequence[Problem], subject: str, strict: bool) -> Report:
    def file_of(problem: Problem) -> str:
        """Code scanning shows a result only on a file."""
        path = os.path.join(project.top if "/" in problem.subject else project.skills, problem.subject)
        return next(
            filter(os.path.isfile, (f"{real_path(path)}/{SKILL_FILE}", path, project.lock_file)), path
        )

    def told(text: object) -> str:
        return str(text).replace(f"{tilde(project.top)}/", "")

    active = undismissed(problems)
    rules = [Rule(each.code, each.severity, each.code, told(each.remedy)) for each in active]
    results = [SarifResult(each.code, each.severity, told(each.message), file_of(each), 1) for each in active]
    return Report(
        status=CheckStatus.FAILED if any_error(problems) or (strict and active) else CheckStatus.OK,
        summary=f"{join_words(tally(problems)) or 'no problem'} in {subject}",
        content={"problems": problems_json(problems)},
        groups=problem_groups(problems),
        sarif=Sarif(rules, results),
    )


def _notes(survey: Survey) -> Iterator[Note]:
    """Yield lint's notes that the team can act on, each with the agents that a project can serve."""
    origins = survey.origins
    for note in lint(survey):
        is_advice = note.rule in _ADVICE_TO_AUTHORS and any(
            within(note.path, source.path) and not is_modified(source.real, origins.installed[folder])
            for folder, source in origins.sources.items()
        )
        if note.agents or not is_advice:
            yield note._replace(agents=tuple(each for each in note.agents if registry()[each].project))


def _lint_report(notes: Sequence[Note], skills: int, strict: bool) -> Report:
    def severity(note: Note) -> Severity:
        return Severity.ERROR if note.agents else Severity.WARNING

    report = report_on(notes, skills, lambda note: strict or bool(note.agents))
    active = [note for note in notes if not note.dismissed]
    rules = [Rule(each.rule, severity(each), each.rule, each.remedy) for each in active]
    results = [
        SarifResult(each.rule, severity(each), f"{each.message} {each.remedy}", each.path, each.line or 1)
        for each in active
    ]
    groups = list(report.groups)
    if report.status is CheckStatus.FAILED:
        first = min(active, key=lambda note: not note.agents)
        accept = Dismiss(first.rule, exactly(first.skill), project=True)
        groups.append(single_line(f"To accept a note for the whole team:  {accept}"))
    return report._replace(groups=groups, sarif=Sarif(rules, results))


def _place_problems(project: Project, survey: Survey) -> Iterator[Problem]:
    """Yield a problem for each skill that an agent does not find, or of which it gets another copy."""
    sources = survey.sources.all
    routes, out_of_place = routes_to(project, sources), project.out_of_place(sources)
    personal = project.personal(sources)
    for source in (each for each in sources if each not in personal):
        shown, adopt = project.shown(source.path), Adopt(exactly(source.name), project=True)
        others = [entry.source for entry in survey.sources.called(source.name) if entry.source != source]
        in_place = [each for each in others if project.skill_folders([each])]
        served = {agent for each in (source, *others) for agent in routes[each]}
        if source in out_of_place and in_place:
            message = (
                f"{shown} is a second copy of {project.shown(in_place[0].path)}, which no update follows."
            )
            yield warning("conflict", source.path, message, Remedy("Keep one", adopt))
        elif source in out_of_place and (lacking := [each for each in OWN_FOLDERS if each not in served]):
            message = f"{join_words(map(title, lacking))} will not find {shown}."
            accept = Dismiss(NOT_LOADED, exactly(source.name), project=True)
            yield error(NOT_LOADED, source.path, message, Remedy("Move it", adopt, "Or accept that", accept))
        elif source.root.managed and source.path == source.root.path:
            message = f"{shown}/{SKILL_FILE} is in no skill's folder."
            yield error(NOT_LOADED, source.path, message, "Move it into a folder of its own.")
        elif source.root.managed and not within(source.real, project.top):
            message = f"{shown} leads out of the project, so other clones lack it."
            yield error(NOT_LOADED, source.path, message, "Replace that link with the real folder.")
        elif in_place and source.root.managed and "gemini" not in routes[source]:
            message = (
                f"{shown} has the name of {project.shown(in_place[0].path)}, and Gemini CLI loads only one."
            )
            yield error(NOT_LOADED, source.path, message, "Change the `name` of one.")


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
        if os.path.islink(place) or not os.path.isfile(
            f"{place}/{SKILL_FILE}"
        ):  # or else it is a second copy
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
