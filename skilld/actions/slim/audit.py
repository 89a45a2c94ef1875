"""The audit, which changes nothing that it looks at."""

import hashlib
import os
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

from skilld import agents
from skilld.agents.model import Folders
from skilld.agents.settings import read_settings, table
from skilld.checks.discovery.premises import expected_of
from skilld.checks.discovery.probe import ProbeError, ask, find_program, stated_version
from skilld.checks.discovery.targets import ProbeTarget
from skilld.clock import iso
from skilld.reconcile.survey import Inputs, Survey
from skilld.slim import Measurement, instances, inventory, labelled
from skilld.slim.conversations import History, read_history
from skilld.slim.documents import Document, SlimFolders, numbered, write_document
from skilld.slim.instances import Instance
from skilld.slim.provenance import ProvenanceFinder
from skilld.slim.reports import audit_report
from skilld.slim.usage import Coverage, by_skill, coverage
from skilld.system.files import write_file
from skilld.system.parallel import side_by_side
from skilld.system.paths import home, within

Show = Callable[[int, int | None], None]


class Audit(NamedTuple):
    inventory: Document
    evidence: Document
    report: str


def present_agents(inputs: Inputs) -> dict[str, Folders]:
    return agents.configured({*inputs.agents, *agents.installed(inputs.environment)}, inputs.environment)


def all_instances(survey: Survey, projects: Sequence[str]) -> list[Instance]:
    present = present_agents(survey.inputs)
    shells = {shell.path: path for path, shell in survey.contribution.instead.items() if shell}
    hosts: dict[str, list[str]] = {}
    for agent in survey.inputs.agents:
        for expected in expected_of(survey, ProbeTarget(agent)):
            hosts.setdefault(shells.get(expected.source.path, expected.source.path), []).extend(
                [] if expected.fault else [agent]
            )
    listings = survey.listings.values()
    found = [
        *instances.in_roots(survey.catalog, hosts),
        *instances.in_agent_folders(survey.found, listings),
        *instances.of_agents(present),
    ]
    taken = {os.path.realpath(each.path) for each in found}
    return [*found, *instances.in_projects(projects, present, taken), *instances.broken_links(listings)]


def visited_projects(inputs: Inputs, history: History) -> list[str]:
    visited = chain(
        (each.project for each in history.sessions), *(p.projects for p in inputs.policy.placements.values())
    )
    return sorted(
        path
        for path in set(visited)
        if path and "\0" not in path and os.path.isdir(path) and not within(home(), path)
    )


def claude_tokens(inputs: Inputs) -> dict[str, int] | None:
    """From a fresh start of Claude: each entry's cost, by its real folder."""
    claude = agents.registry()["claude"]
    if "claude" in inputs.agents and (program := find_program(claude)):
        with suppress(ProbeError):
            answer = ask(
                claude, program, inputs.environment, inputs.places.cache, inputs.config.discovery.timeout
            )
            counted = (skill for skill in answer.skills if isinstance(skill.tokens, int))
            return {
                os.path.realpath(os.path.dirname(each.path)): each.tokens or 0
                for each in counted
                if each.path
            }
    return None


def _version(name: str, inputs: Inputs) -> str | None:
    agent = agents.registry()[name]
    program = find_program(agent)
    return program and stated_version(
        agent, program, inputs.environment, inputs.places.cache, inputs.config.discovery.timeout
    )


def gather_evidence(
    inputs: Inputs, history: History, names: set[str], tokens: Mapping[str, int]
) -> inventory.Evidence:
    present = present_agents(inputs)
    totals = (
        table(read_settings(inventory.claude_file(present["claude"])), "skillUsage")
        if "claude" in present
        else {}
    )
    switches = {name: list(agents.registry()[name].switches(folders)) for name, folders in present.items()}
    return inventory.Evidence(coverage(history), by_skill(history.sightings(names)), totals, tokens, switches)


def run_audit(survey: Survey, lang: str, remember: bool, show: Show) -> Audit:
    inputs, present = survey.inputs, present_agents(survey.inputs)
    jobs: list[Callable[[], object]] = [partial(claude_tokens, inputs)]
    jobs += (partial(_version, name, inputs) for name in present)
    with side_by_side(jobs, most=4) as answers:
        history = read_history(present, inputs.environment, inputs.places.state, remember, show)
    tokens, *versions = (answer.result() for answer in answers)
    projects = visited_projects(inputs, history)
    found = all_instances(survey, projects)
    evidence = gather_evidence(
        inputs, history, {name for each in found for name in inventory.names_of(each)}, tokens or {}
    )
    origins = ProvenanceFinder(found, inputs.config.roots[0].path)
    content = {
        "schemaVersion": 1,
        "auditId": f"{numbered(SlimFolders(inputs.places).audits):04d}-{iso(time.time())[:10]}",
        "environmentId": hashlib.sha256(os.fsencode(socket.gethostname() + home())).hexdigest()[:16],
        "inventoryRevision": instances.revision(found),
        "generatedAt": iso(time.time()),
        "counts": inventory.counts(found),
        "startupTokens": labelled(None if tokens is None else sum(tokens.values()), Measurement.EXACT),
        "projects": [
            {
                "id": hashlib.sha256(os.fsencode(p)).hexdigest()[:12],
                "name": os.path.basename(p),
                "location": p,
            }
            for p in projects
        ],
        "plugins": list(inventory.plugins(present, found)),
        "mcps": list(inventory.servers(present)),
        "skills": [
            inventory.skill_row(each, origins.of(each), evidence, inputs.policy, inputs.agents, lang)
            for each in found
        ],
    }
    plugins = [
        (f"{name}:{plugin.id}", plugin)
        for name in present
        for plugin in agents.registry()[name].plugins(present[name])
    ]
    proof = {
        "auditId": content["auditId"],
        "agents": {
            name: {
                "version": version,
                **coverage_json(evidence.coverage.get(name)),
                "switches": [s._asdict() for s in evidence.switches[name]],
            }
            for name, version in zip(present, versions, strict=True)
        },
        "cachedPlugins": [key for key, plugin in plugins if plugin.cached],
        "pluginScopes": {key: plugin.scope for key, plugin in plugins if plugin.installed},
        "unreadableRecords": labelled(len(history.unreadable), Measurement.EXACT),
        "bytesRead": labelled(history.bytes_read, Measurement.EXACT),
    }
    return Audit(content, proof, audit_report(content, proof, lang))


def coverage_json(records: Coverage | None) -> Document:
    return {
        "sessions": labelled(records.sessions if records else None, Measurement.OBSERVED),
        "first": iso(records.first) if records and records.first else None,
        "last": iso(records.last) if records and records.last else None,
        "skippedLines": labelled(records.damaged if records else None, Measurement.OBSERVED),
        "recordsEveryCall": records.complete if records else None,
    }


def write_audit(slim_folders: SlimFolders, audit: Audit) -> str:
    folder = f"{slim_folders.audits}/{audit.inventory['auditId']}"
    write_file(f"{folder}/report.md", audit.report.encode())
    write_document(f"{folder}/evidence.json", audit.evidence)
    write_document(f"{folder}/inventory.json", audit.inventory)
    return folder
