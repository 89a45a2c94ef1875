"""Finds the skills that the options name, and reports their grave capabilities."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.base.files import read_file, walk
from skilld.base.lines import Group, Item, Style, group_by
from skilld.base.paths import path_and_parents, real_path, tilde, within, within_any
from skilld.base.problems import Severity
from skilld.base.text import Mask, plural
from skilld.checks.capabilities.model import GRAVE_FACTS, NOT_READ, Capability, Kind, Mention
from skilld.checks.capabilities.reading import capabilities_of, list_files
from skilld.checks.excerpts import mask_for, masked_path
from skilld.checks.model import CheckRun, Progress, Report
from skilld.checks.scanning import Rule, Sarif, SarifResult, given_paths
from skilld.config.check_results import CheckStatus
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE
from skilld.skills.frontmatter import OverLimitError, read_frontmatter
from skilld.skills.tree import PACKAGE_FOLDERS


class FoundSkills(NamedTuple):
    names: dict[str, str]  # by the skill's folder
    unreadable: list[str]  # the folders that could not be searched


def find_skills(paths: Sequence[str]) -> FoundSkills:
    """Return each skill in or around these paths once."""
    by_real_path: dict[str, str] = {}
    unreadable: list[str] = []
    for path in paths:
        around = [folder for folder in path_and_parents(path) if _is_skill(folder)][:1]
        for folder in list(_skills_below(path, unreadable)) or around:
            by_real_path.setdefault(real_path(folder), folder)
    return FoundSkills({folder: _name_of(folder) for folder in by_real_path.values()}, unreadable)


def _skills_below(top: str, unreadable: list[str]) -> Iterator[str]:
    """Yield the skills at any depth, also those in hidden folders, in other skills, and behind symlinks."""
    if not os.path.isdir(top):
        return
    visited, waiting = [real_path(top)], [top]
    while waiting:
        for folder, subfolders, files in walk(waiting.pop(0)):
            subfolders[:] = sorted(set(subfolders) - {".git", *PACKAGE_FOLDERS})
            if not os.access(folder, os.R_OK | os.X_OK):
                unreadable.append(folder)
            elif _is_skill(folder):
                yield folder
            # Another symlink could lead anywhere, such as to the top of the disk.
            for link in (
                f"{folder}/{name}" for name in sorted(files) if _leads_to_skills(f"{folder}/{name}")
            ):
                real = real_path(link)
                if not any(within(real, known) for known in visited):
                    visited.append(real)
                    waiting.append(link)


def _leads_to_skills(path: str) -> bool:
    return _is_skill(path) or (os.path.basename(path) == "skills" and os.path.isdir(path))


def _is_skill(folder: str) -> bool:
    return os.path.isfile(f"{folder}/{SKILL_FILE}")


def _name_of(folder: str) -> str:
    with suppress(OSError, OverLimitError):
        if name := read_frontmatter(read_file(f"{folder}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES)).text("name"):
            return name
    return os.path.basename(folder)


_REMEDY = "Read that line, and keep the skill only if it needs this and you trust its author."


class SkillCapability(NamedTuple):
    skill: str
    folder: str
    path: str
    capability: Capability

    @property
    def sentence(self) -> str:
        if self.capability.mention:
            return f"In {self.skill}, {self.capability.mention}"
        return f"{self.skill} {GRAVE_FACTS[self.capability.kind]}"

    @property
    def level(self) -> str:
        return Severity.WARNING if self.capability.grave else "note"

    def to_json(self) -> dict[str, object]:
        return {"skill": self.skill, **self.capability.to_json(), "path": self.path}


def run_and_report(request: CheckRun) -> Report:
    options = request.options
    paths = given_paths(options, os.path.exists)
    skills = find_skills(paths) if paths else _skills_that_agents_get(request)
    config = request.inputs.config
    mask, tops = mask_for(config), {*paths, *(root.path for root in config.roots)}
    listed, unreadable = _read_skills(skills.names, mask, request.progress)
    listed = [
        each._replace(skill=mask(each.skill), path=masked_path(mask, each.path, tops))
        for each in listed
        if not request.is_accepted(each.capability.kind, each.path)
    ]
    findings = [each for each in listed if each.capability.grave]
    # An author can make any command look quoted, so these fail a strict check too.
    quoted = [each for each in listed if not each.capability.grave]
    unreadable = sorted(masked_path(mask, path, tops) for path in {*skills.unreadable, *unreadable})
    # A gate in CI that was given the wrong folder must not pass.
    if options.strict and (listed or unreadable or (paths and not skills.names)):
        status = CheckStatus.FAILED
    else:
        status = CheckStatus.OK if skills.names else CheckStatus.SKIPPED
    return Report(
        status=status,
        summary=_summary(findings, len(skills.names), len(quoted), len(unreadable)),
        content={
            "findings": [each.to_json() for each in findings],
            "quoted": [each.to_json() for each in quoted],
            "skills": len(skills.names),
            "not_read": unreadable,
        },
        groups=_groups(listed, unreadable),
        sarif=_sarif(listed, unreadable, paths) if options.sarif else None,
    )


def _skills_that_agents_get(request: CheckRun) -> FoundSkills:
    survey = request.survey()
    unread = {folder for scan in survey.scans for folder in scan.unread}
    unread |= {scan.root.path for scan in survey.scans if scan.failure and not scan.missing}
    plugins = (each for each in survey.plugins.installed if each.plugin.enabled is not False)
    names = {source.path: f"{each.name}:{source.name}" for each in plugins for source in each.sources}
    names |= {source.path: source.name for source in survey.sources.effective if not source.root.plugin}
    return FoundSkills(names, sorted(unread))


def _read_skills(
    names: Mapping[str, str], mask: Mask, progress: Progress
) -> tuple[list[SkillCapability], list[str]]:
    """Return the findings, and the paths that could not be read. `names` has each skill by its folder."""
    findings: list[SkillCapability] = []
    unreadable: list[str] = []
    holding_others = {parent for folder in names for parent in path_and_parents(os.path.dirname(folder))}
    for folder in progress(list(names)):
        files, left_out = list_files(folder)
        if folder in holding_others:  # each file counts for the nearest skill alone
            inner = {real_path(other) for other in names if other.startswith(f"{folder}/")}
            outer = (name for name in files if not within_any(real_path(f"{folder}/{name}"), inner))
            files = {name: files[name] for name in outer}
        unreadable += (os.path.normpath(f"{folder}/{name}") for name in left_out)
        findings += (
            SkillCapability(names[folder], folder, f"{folder}/{each.path}", each)
            for each in capabilities_of(files, mask)
            if each.grave or each.mention is Mention.QUOTED
        )
    return findings, unreadable


def _summary(findings: Sequence[SkillCapability], skills: int, quoted: int, unreadable: int) -> str:
    counts = {"only quoted": quoted, "not read": unreadable}
    left = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
    if not skills:
        return f"there was no skill to read{left}"
    if not findings:
        return f"nothing grave found in {plural(skills, 'skill')}, which does not prove them safe{left}"
    folders = {each.folder for each in findings}
    return f"{plural(len(findings), 'warning')} on {len(folders):,} of {plural(skills, 'skill')}{left}"


def _groups(findings: Sequence[SkillCapability], unreadable: Sequence[str]) -> list[Group]:
    def describe(each: SkillCapability) -> Item:
        kind, place = each.capability.kind, f"{tilde(each.path)}:{each.capability.line}: "
        label = f"{each.level} {kind}:", Style.WARN if each.capability.grave else Style.DIM
        return Item(((place, label, f" {each.sentence}:"), ("  ", each.capability.detail)))

    in_order = sorted(
        findings, key=lambda each: (not each.capability.grave, list(Kind).index(each.capability.kind))
    )
    not_read = [
        Item(((f"{tilde(path)}: ", ("not read:", Style.WARN), f" {NOT_READ}."),)) for path in unreadable
    ]
    return [
        *group_by(
            in_order, lambda each: each.capability.kind if each.capability.grave else "quoted", describe
        ),
        Group(not_read, "not read"),
    ]


def _sarif(findings: Sequence[SkillCapability], unreadable: Sequence[str], paths: Sequence[str]) -> Sarif:
    rules = [Rule(kind, Severity.WARNING, f"The skill {fact}", _REMEDY) for kind, fact in GRAVE_FACTS.items()]
    results = [
        SarifResult(each.capability.kind, each.level, f"{each.sentence}.", each.path, each.capability.line)
        for each in findings
    ]
    notices = [f"{os.path.basename(path)} could not be read." for path in unreadable]
    return Sarif(rules, results, notices, complete=not unreadable, bases=[os.getcwd(), *paths])
