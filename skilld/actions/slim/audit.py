"""`slim audit`: lists the skills with their origin, use and cost. It changes nothing that it looks at."""

import hashlib
import os
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from skilld.actions.slim.shared.installed import all_instances, known_projects, present_agents
from skilld.actions.slim.shared.tokens import claude_tokens, total_tokens
from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.checks.discovery.probe import find_program, stated_version
from skilld.clock import iso
from skilld.reconcile.survey import Inputs, Survey
from skilld.slim.conversations import Conversations, ShowProgress, read_conversations
from skilld.slim.costs import CostModel
from skilld.slim.documents import VERSION, SlimFolders, next_number, write_document
from skilld.slim.evidence import Evidence, gather_evidence
from skilld.slim.formats import AgentEvidence, AuditEvidence, Inventory
from skilld.slim.instances import revision
from skilld.slim.inventory import SkillRowBuilder, counts, plugin_rows, project_row, server_rows
from skilld.slim.measurements import Measurement, labelled
from skilld.slim.provenance import ProvenanceFinder
from skilld.slim.pruning import prune_audits
from skilld.slim.reports import audit_report
from skilld.slim.triggers import TriggerSuggester
from skilld.slim.usage import coverage_json
from skilld.system.files import write_file
from skilld.system.parallel import in_parallel
from skilld.system.paths import home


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
