"""Turns a complete review into a plan. It changes nothing."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from skilld.agents import registry, title
from skilld.base.clock import iso
from skilld.base.paths import absolute, home
from skilld.config.policy import Place, Policy, SlimPlace
from skilld.slim.choices import NOT_GLOBAL
from skilld.slim.costs import CostModel
from skilld.slim.decisions import SkillReview
from skilld.slim.documents import SlimFolders
from skilld.slim.formats import GROUPS, DecisionRow, OperationPlan, PluginStep, SkillRow, SkillStep, StepTexts
from skilld.slim.language import say
from skilld.slim.shells import OBSERVATION_SECONDS

_GROUP_OF_DECISION = {
    "global": "keep-global",
    "project": "project",
    "trigger": "archive-and-shell",
    "undecided": "undecided",
}
# The keys that no plan depends on. They stay out of the digest, so a stored plan holds when one is added.
_KEYS_FOR_THE_PAGE = (
    "absentSkills",
    "name",
    "lastProjects",
    "lastTriggerTerms",
    "earlierChoice",
    "restoredAt",
)


def review_digest(review: SkillReview) -> str:
    """Return a hash that changes whenever a decision, a note or the review's status does."""
    content = _without_page_keys(review.to_json())
    content["decisions"] = [_without_page_keys(row) for row in review.decisions.values()]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _without_page_keys(fields: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in fields.items() if key not in _KEYS_FOR_THE_PAGE}


def make_plan(
    review: SkillReview,
    *,
    slim_folders: SlimFolders,
    profile: str,
    policy: Policy,
    agents: Collection[str],
    need_adoption: Collection[str],
    lang: str,
) -> OperationPlan:
    """Return a plan with one step for each skill name, and one for each plugin that the review switches.

    `need_adoption` names the skills that cannot leave the global list until they are adopted.
    """
    skill_steps = [
        _skill_step(review.skills[row["skillId"]], row, policy, need_adoption, lang)
        for row in _one_decision_per_name(review)
    ]
    steps: list[SkillStep | PluginStep] = [*skill_steps, *_plugin_steps(review, lang)]
    steps.sort(key=lambda step: (GROUPS.index(step["group"]), step["name"]))
    moves = [step for step in skill_steps if step["changes"] and step["decision"] in NOT_GLOBAL]
    steps_per_group = Counter(step["group"] for step in steps)
    digest = review_digest(review)
    plan_id = hashlib.sha256(f"{digest} {profile} {time.time()}".encode()).hexdigest()[:10]
    return {
        "id": plan_id,
        "createdAt": iso(time.time()),
        "profile": profile,
        "lang": lang,
        "auditId": review.inventory["auditId"],
        "inventoryRevision": review.inventory["inventoryRevision"],
        "reviewDigest": digest,
        "backup": slim_folders.backup(plan_id),
        "counts": {group: steps_per_group[group] for group in GROUPS},
        "risks": list(_risks(review, moves, CostModel(policy.placements, agents, lang))),
        "missingEvidence": [
            say(lang, "missing.usage", name=step["name"])
            for step in moves
            if review.skills[step["skillId"]]["actualCallCount"] is None
        ],
        "steps": steps,
    }


def _one_decision_per_name(review: SkillReview) -> Iterator[DecisionRow]:
    """Yield one decision for each name, because a placement applies to all copies of a found skill."""
    for rows in review.rows_by_name.values():
        yield next((row for row in rows if row["decision"] != "undecided"), rows[0])


def _skill_step(
    skill: SkillRow, row: DecisionRow, policy: Policy, need_adoption: Collection[str], lang: str
) -> SkillStep:
    decision = row["decision"]
    placement = policy.placements.get(skill["name"].casefold())
    changes = _changes_placement(placement, row)
    adopt = changes and decision in NOT_GLOBAL and skill["name"] in need_adoption
    group = _GROUP_OF_DECISION[decision]
    if changes and not adopt and _is_in_chosen_place(placement, row):
        action = say(lang, "action.mark" if row["rareCritical"] else "action.unmark")
    elif changes:
        action = say(lang, f"action.{decision}", detail=", ".join([*row["projects"], *row["triggerTerms"]]))
    elif placement and _is_delete_candidate(placement):
        group = "delete-candidate"
        action = say(lang, "action.delete")
    else:
        action = say(lang, "action.none")
    if adopt:
        action = say(lang, "action.adopt") + action
    return {
        "name": skill["name"],
        "group": group,
        "changes": changes,
        "adopt": adopt,
        "path": skill["entryPath"],
        "skillId": row["skillId"],
        "contentHash": row["contentHash"],
        "decision": decision,
        "projects": row["projects"],
        "triggerTerms": row["triggerTerms"],
        "rareCritical": row["rareCritical"],
        **_step_texts(lang, "skill", action),
    }


def _is_in_chosen_place(placement: SlimPlace | None, row: DecisionRow) -> bool:
    if placement is None:
        return row["decision"] == "global"
    projects = tuple(absolute(path, home()) for path in row["projects"])
    chosen = (row["decision"], projects, tuple(row["triggerTerms"]))
    return chosen == (placement.place, placement.projects, placement.triggers)


def _changes_placement(placement: SlimPlace | None, row: DecisionRow) -> bool:
    """Tell whether the decision moves the skill, or changes its critical mark."""
    has_same_mark = row["rareCritical"] == bool(placement and placement.critical)
    return row["decision"] != "undecided" and not (has_same_mark and _is_in_chosen_place(placement, row))


def has_anything_to_apply(review: SkillReview, costs: CostModel) -> bool:
    """Tell whether a skill or a plugin is not yet as the review says."""
    audited = {plugin["id"]: plugin["enabled"] for plugin in review.inventory["plugins"]}
    enabled = audited | {plugin: state == "on" for plugin, state in costs.switched_plugins.items()}
    return any(enabled[plugin] is not (state == "on") for plugin, state in review.plugins.items()) or any(
        _changes_placement(costs.placements.get(row["name"].casefold()), row)
        for row in _one_decision_per_name(review)
    )


def _is_delete_candidate(placement: SlimPlace) -> bool:
    """Tell whether a skill that is not critical has been behind a shell for the whole observation time."""
    return (
        placement.place is Place.TRIGGER
        and not placement.critical
        and time.time() - placement.since >= OBSERVATION_SECONDS
    )


def _plugin_steps(review: SkillReview, lang: str) -> Iterator[PluginStep]:
    enabled = {plugin["id"]: plugin["enabled"] for plugin in review.inventory["plugins"]}
    for plugin_id, state in sorted(review.plugins.items()):
        should_be_enabled = state == "on"
        yield {
            "name": plugin_id,
            "group": "plugin-level",
            "state": state,
            "changes": enabled[plugin_id] is not should_be_enabled,
            **_step_texts(
                lang, "plugin", say(lang, "action.plugin", detail=say(lang, f"action.plugin-{state}"))
            ),
        }


def _step_texts(lang: str, kind: str, action: str) -> StepTexts:
    return {
        "action": action,
        "precheck": say(lang, f"precheck.{kind}"),
        "acceptance": say(lang, f"acceptance.{kind}"),
        "rollback": say(lang, f"rollback.{kind}"),
    }


def _risks(review: SkillReview, moves: Sequence[SkillStep], costs: CostModel) -> Iterator[str]:
    """Yield a sentence for each risk of the steps that place a skill in projects or behind a shell."""
    lang, choices = costs.lang, review.choices()
    for step in moves:
        skill = review.skills[step["skillId"]]
        if step["rareCritical"]:
            yield say(lang, "risk.critical", name=step["name"])
        if step["adopt"]:
            yield say(lang, "risk.adopt", name=step["name"])
        if costs.tokens(skill, choices[step["skillId"]]) > (skill["currentStartupTokens"] or 0):
            yield say(lang, "risk.increased", name=step["name"])
    if any(step["projects"] for step in moves):
        for agent in costs.served_agents:
            if not registry()[agent].project:
                yield say(lang, "risk.no-projects", name=title(agent))
