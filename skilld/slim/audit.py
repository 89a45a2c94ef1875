"""`slim audit`: lists the skills with their origin, use and cost. It changes nothing that it looks at."""

import argparse
import hashlib
import os
import re
import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from skilld.agents import registry
from skilld.agents.settings import names_in
from skilld.base import trees
from skilld.base.clock import iso
from skilld.base.files import write_file
from skilld.base.parallel import in_parallel
from skilld.base.paths import home, tilde
from skilld.base.problems import SkilldError
from skilld.checks.context.results import Shown, last_measurements
from skilld.links.survey import Inputs, Survey
from skilld.slim.agent_settings import (
    agent_version,
    claude_tokens,
    plugins_by_id,
    present_agents,
    total_tokens,
)
from skilld.slim.appraisal import Appraiser
from skilld.slim.audit_report import AuditReport
from skilld.slim.conversations import Conversations, Coverage, read_conversations
from skilld.slim.costs import CostModel
from skilld.slim.decisions import saved_decisions
from skilld.slim.documents import (
    KEPT,
    Figure,
    Json,
    Measurement,
    SlimFolders,
    as_document,
    next_number,
    stage_command,
    stage_language,
    write_document,
)
from skilld.slim.instances import Instance, all_instances, known_projects, revision
from skilld.slim.inventory import Extension, Inventory, Project
from skilld.slim.language import say
from skilld.slim.provenance import ProvenanceFinder
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store, survey_now

_AUDIT_NAME = r"\d{4}-\d{4}-\d\d-\d\d"  # its number and its date


def take_audit(survey: Survey, costs: CostModel, *, update_cache: bool) -> tuple[Inventory, Json]:
    """Return the inventory, and the content of evidence.json."""
    inputs = survey.inputs
    agents = present_agents(inputs)
    # Agents are slow to start, so they are asked while the conversations are read.
    jobs: list[Callable[[], Any]] = [partial(claude_tokens, inputs)]
    jobs += (partial(agent_version, inputs, name) for name in agents)
    with in_parallel(jobs, most=4) as answers:
        conversations = read_conversations(inputs, agents, update_cache=update_cache)
    tokens, *versions = (answer.result() for answer in answers)

    projects = known_projects(inputs, conversations)
    instances = all_instances(survey, projects)
    provenances = ProvenanceFinder(instances, inputs.config.roots[0].path)
    appraiser = Appraiser(instances, agents, conversations, projects, tokens or {}, costs)
    now = iso(time.time())
    inventory = Inventory(
        audit_id=f"{next_number(SlimFolders(inputs.places).audits):04d}-{now.partition('T')[0]}",
        environment_id=_hash(socket.gethostname() + home())[:16],
        revision=revision(instances),
        generated_at=now,
        counts=_counts([each for each in instances if each.hash]),
        startup_tokens=total_tokens(tokens),
        projects=[Project(_hash(path)[:12], os.path.basename(path), path) for path in projects],
        plugins=list(_plugins(inputs, instances)),
        mcps=list(_servers(inputs)),
        skills=[appraiser.row(each, provenances.find(each)) for each in instances],
    )
    evidence = _evidence(inputs, dict(zip(agents, versions, strict=True)), conversations)
    return inventory, {"auditId": inventory.audit_id, **evidence}


def _hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def _counts(skills: Sequence[Instance]) -> dict[str, Figure]:
    counts = {
        "installedInstances": len(skills),
        "exposedEntries": sum(len(each.agents) for each in skills),
        "contentVariants": len({each.hash for each in skills}),
        "uniqueNames": len({each.name.casefold() for each in skills}),
    }
    return {key: Figure(count, Measurement.EXACT) for key, count in counts.items()}


def _plugins(inputs: Inputs, instances: Sequence[Instance]) -> Iterator[Extension]:
    for plugin_id, plugin in plugins_by_id(inputs):
        agent = plugin_id.partition(":")[0]
        skills = (
            sum(each.owner == plugin_id for each in instances) if plugin.installed and plugin.path else None
        )
        yield Extension(plugin_id, plugin.id, agent, plugin.installed, plugin.enabled, skill_count=skills)


def _servers(inputs: Inputs) -> Iterator[Extension]:
    for agent, folders in present_agents(inputs).items():
        for name, server in registry()[agent].servers(folders).items():
            enabled = isinstance(server, dict) and server.get("enabled") is not False
            yield Extension(f"{agent}:{name}", name, agent, installed=True, enabled=enabled)


def _evidence(inputs: Inputs, versions: Mapping[str, str | None], conversations: Conversations) -> Json:
    plugins, coverage = list(plugins_by_id(inputs)), conversations.coverage()
    agents = {
        name: {
            "version": versions[name],
            **coverage.get(name, Coverage()).to_json(),
            "switches": [
                {"skill": switch.skill, "state": switch.state, "file": switch.file, "key": switch.key}
                for switch in registry()[name].switches(folders)
            ],
        }
        for name, folders in present_agents(inputs).items()
    }
    return {
        "agents": agents,
        "cachedPlugins": [plugin_id for plugin_id, plugin in plugins if plugin.cached],
        "pluginScopes": {plugin_id: plugin.scope for plugin_id, plugin in plugins if plugin.installed},
        "unreadableRecords": Figure(len(conversations.unreadable), Measurement.EXACT)._asdict(),
        "bytesRead": Figure(conversations.bytes_read, Measurement.EXACT)._asdict(),
    }


def _store(folders: SlimFolders, inventory: Inventory, evidence: Json, report: AuditReport) -> str:
    """Write the audit, and return its folder. The newest audits stay, and those that decisions are for."""
    folder = f"{folders.audits}/{inventory.audit_id}"
    write_file(f"{folder}/report.md", report.markdown(evidence).encode())
    write_document(evidence, f"{folder}/evidence.json")
    write_document(inventory, f"{folder}/inventory.json")  # last, as it marks the audit as complete
    with suppress(SkilldError, OSError):  # while a profile cannot be read, it may need any of them
        profiles = (
            saved_decisions(folders, f"{folders.profiles}/{name}") for name in names_in(folders.profiles)
        )
        needed = {saved.audit_id for saved in profiles if saved}
        audits = [name for name in names_in(folders.audits) if re.fullmatch(_AUDIT_NAME, name)]
        for name in set(audits[:-KEPT]) - needed:
            trees.erase(f"{folders.audits}/{name}")
    return folder


def _configure_audit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-write", action="store_true", help="print the report, and save nothing")


def _run_audit(arguments: argparse.Namespace) -> int:
    survey, writes = survey_now(arguments), not arguments.no_write
    lang = stage_language(survey.inputs.places, arguments.profile, arguments.lang, keep=writes)
    measurements = last_measurements(survey, open_store(arguments))
    model_lists = {agent: each for agent, each in measurements.items() if not each.failure}
    costs = CostModel(survey, lang)
    inventory, evidence = take_audit(survey, costs, update_cache=writes)
    report = AuditReport(inventory, costs, model_lists)
    folder = _store(SlimFolders(survey.inputs.places), inventory, evidence, report) if writes else None
    if arguments.json:
        context = [
            {
                "agent": agent,
                "at": iso(each.at),
                "out_of_date": each.out_of_date,
                "tokens": each.tokens,
                "shown": {shown.value: each.counts[shown] for shown in Shown},
            }
            for agent, each in model_lists.items()
        ]
        output.json(
            {"folder": folder, "inventory": as_document(inventory), "evidence": evidence, "context": context}
        )
    elif folder:
        report.print_summary()
        output.line()
        output.line(say(lang, "audit.report", path=tilde(f"{folder}/report.md")))
        if inventory.placeable or inventory.installed_plugins:
            output.line(say(lang, "audit.next", command=stage_command("review", arguments.profile)))
    else:
        output.lines(report.markdown(evidence).splitlines())
    return 0


AUDIT_COMMAND = Subcommand(
    description="Report where each skill came from, how it is used and what it costs. No skill is changed.",
    example="skilld slim audit --no-write",
    configure=_configure_audit,
    run=_run_audit,
)
