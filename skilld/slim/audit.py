"""`slim audit`: lists the skills with their origin, use and cost. It changes nothing that it looks at."""

import argparse
import hashlib
import os
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.base.clock import iso
from skilld.base.files import write_file
from skilld.base.parallel import in_parallel
from skilld.base.paths import home, tilde
from skilld.checks.context.results import last_measurements
from skilld.checks.discovery.probe import find_program, stated_version
from skilld.links.survey import Inputs, Survey
from skilld.slim.conversations import Conversations, ShowProgress, read_conversations
from skilld.slim.costs import CostModel
from skilld.slim.documents import (
    VERSION,
    SlimFolders,
    next_number,
    prune_audits,
    stage_command,
    write_document,
)
from skilld.slim.formats import AgentEvidence, AuditEvidence, Inventory, Measurement, labelled
from skilld.slim.instances import revision
from skilld.slim.inventory import SkillRowBuilder, counts, plugin_rows, project_row, server_rows
from skilld.slim.language import say
from skilld.slim.provenance import Evidence, ProvenanceFinder, gather_evidence
from skilld.slim.reports import (
    COSTLIEST_HEADERS,
    audit_conclusion,
    audit_costs,
    audit_report,
    audit_totals,
    costliest_skills,
    has_anything_to_decide,
    model_list_lines,
    model_lists_json,
)
from skilld.slim.stages import (
    all_instances,
    claude_tokens,
    known_projects,
    present_agents,
    stage_language,
    total_tokens,
)
from skilld.slim.triggers import TriggerSuggester
from skilld.slim.usage import coverage_json
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store, survey_now


class Audit(NamedTuple):
    inventory: Inventory
    evidence: AuditEvidence
    report: str  # Markdown
    costs: CostModel
    folder: str | None  # None if it was not written


def run_audit(
    survey: Survey, model_lists: Sequence[str], lang: str, show: ShowProgress, *, write: bool
) -> Audit:
    """Make an audit. With `write`, store it in a new folder, and update the cache of conversations.

    `model_lists` are the lines for the report on what the models really get.
    """
    inputs = survey.inputs
    slim_folders = SlimFolders(inputs.places)
    agents = present_agents(inputs)

    # Agents are slow to start, so they are asked while the conversations are read.
    jobs: list[Callable[[], object]] = [partial(claude_tokens, inputs)]
    jobs += (partial(_agent_version, name, inputs) for name in agents)
    with in_parallel(jobs, most=4) as (tokens_job, *version_jobs):
        conversations = read_conversations(
            agents, inputs.environment, inputs.places.state, show, update_cache=write
        )
    tokens = tokens_job.result()
    versions = {name: job.result() for name, job in zip(agents, version_jobs, strict=True)}

    projects = known_projects(inputs, conversations)
    instances = all_instances(survey, projects)
    evidence = gather_evidence(
        agents, conversations, {name for each in instances for name in each.call_names}
    )
    provenances = ProvenanceFinder(instances, inputs.config.roots[0].path)
    costs = CostModel(inputs.policy.placements, inputs.agents, lang)
    rows = SkillRowBuilder(
        evidence=evidence,
        exact_tokens=tokens or {},
        costs=costs,
        trigger_suggester=TriggerSuggester((each.name, each.description) for each in instances),
        projects=projects,
    )
    today = time.strftime("%Y-%m-%d", time.gmtime(time.time()))
    audit_id = f"{next_number(slim_folders.audits):04d}-{today}"
    inventory: Inventory = {
        "schemaVersion": VERSION,
        "auditId": audit_id,
        "environmentId": hashlib.sha256(os.fsencode(socket.gethostname() + home())).hexdigest()[:16],
        "inventoryRevision": revision(instances),
        "generatedAt": iso(time.time()),
        "counts": counts(instances),
        "startupTokens": total_tokens(tokens),
        "projects": [project_row(path) for path in projects],
        "plugins": list(plugin_rows(agents, instances)),
        "mcps": list(server_rows(agents)),
        "skills": [rows.build(each, provenances.find(each)) for each in instances],
    }
    evidence_json = _evidence_json(audit_id, agents, versions, evidence, conversations)
    report = audit_report(inventory, evidence_json, costs, model_lists)
    if not write:
        return Audit(inventory, evidence_json, report, costs, folder=None)
    folder = f"{slim_folders.audits}/{audit_id}"
    write_file(f"{folder}/report.md", report.encode())
    write_document(f"{folder}/evidence.json", evidence_json)
    write_document(f"{folder}/inventory.json", inventory)  # last, as it marks the audit as complete
    prune_audits(slim_folders)
    return Audit(inventory, evidence_json, report, costs, folder)


def _agent_version(name: str, inputs: Inputs) -> str | None:
    agent = registry()[name]
    program = find_program(agent)
    if program is None:
        return None
    timeout = inputs.config.discovery.timeout
    return stated_version(agent, program, inputs.environment, inputs.places.cache, timeout)


def _evidence_json(
    audit_id: str,
    agents: Mapping[str, Folders],
    versions: Mapping[str, str | None],
    evidence: Evidence,
    conversations: Conversations,
) -> AuditEvidence:
    plugins = [
        (f"{name}:{plugin.id}", plugin)
        for name, folders in agents.items()
        for plugin in registry()[name].plugins(folders)
    ]
    return {
        "auditId": audit_id,
        "agents": {name: _agent_json(name, versions[name], evidence) for name in agents},
        "cachedPlugins": [plugin_id for plugin_id, plugin in plugins if plugin.cached],
        "pluginScopes": {plugin_id: plugin.scope for plugin_id, plugin in plugins if plugin.installed},
        "unreadableRecords": labelled(len(conversations.unreadable), Measurement.EXACT),
        "bytesRead": labelled(conversations.bytes_read, Measurement.EXACT),
    }


def _agent_json(name: str, version: str | None, evidence: Evidence) -> AgentEvidence:
    return {
        "version": version,
        **coverage_json(evidence.coverage.get(name)),
        "switches": [
            {"skill": switch.skill, "state": switch.state, "file": switch.file, "key": switch.key}
            for switch in evidence.switches[name].switches
        ],
    }


_COSTLIEST_SHOWN = 10


def _configure_audit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-write", action="store_true", help="print the report, and save nothing")


def _run_audit(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments)
    lang = stage_language(
        survey.inputs.places, arguments.profile, arguments.lang, keep=not arguments.no_write
    )
    measurements = last_measurements(survey, open_store(arguments))
    model_lists = model_list_lines(measurements, lang)
    with output.meter("Reading the agents' records") as show:
        audit = run_audit(survey, model_lists, lang, show, write=not arguments.no_write)
    if arguments.json:
        documents = {"folder": audit.folder, "inventory": audit.inventory, "evidence": audit.evidence}
        output.json({**documents, "context": model_lists_json(measurements)})
    elif audit.folder:
        _print_summary(audit, model_lists, lang)
        output.line()
        output.line(say(lang, "audit.report", path=tilde(f"{audit.folder}/report.md")))
        if has_anything_to_decide(audit.inventory):
            output.line(say(lang, "audit.next", command=stage_command("review", arguments.profile)))
    else:
        for line in audit.report.splitlines():
            output.line(line)
    return 0


def _print_summary(audit: Audit, model_lists: Sequence[str], lang: str) -> None:
    for sentence in audit_conclusion(audit.inventory, lang):
        output.line(sentence)
    if costs := audit_costs(audit.inventory, audit.costs):
        output.heading(say(lang, "cost.title"))
        for line in costs:
            output.line("  ", line)
    output.heading(say(lang, "context.title"))
    for line in model_lists:
        output.line("  ", line)
    if costliest := costliest_skills(audit.inventory, audit.costs, _COSTLIEST_SHOWN):
        output.heading(say(lang, "audit.costliest"), say(lang, "audit.costliest-note"))
        output.table([say(lang, key).upper() for key in COSTLIEST_HEADERS], costliest)
    output.heading(say(lang, "audit.counts"))
    for line in audit_totals(audit.inventory, lang):
        output.line("  ", line)


AUDIT_COMMAND = Subcommand(
    description="Report where each skill came from, how it is used and what it costs. No skill is changed.",
    example="skilld slim audit --no-write",
    configure=_configure_audit,
    run=_run_audit,
)
