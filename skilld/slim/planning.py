"""Turns a complete review into a plan. It changes nothing."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Collection, Iterator

from skilld.agents import registry, title
from skilld.clock import iso
from skilld.config.policy import Place, Policy
from skilld.problems import SkilldError
from skilld.slim.decisions import Review
from skilld.slim.documents import Document, SlimFolders
from skilld.slim.language import say
from skilld.slim.reports import GROUPS
from skilld.slim.shells import OBSERVATION
from skilld.system.paths import absolute, home
from skilld.text import quote

_GROUPS = {
    "global": "keep-global",
    "project": "project",
    "trigger": "archive-and-shell",
    "undecided": "undecided",
}


def review_digest(review: Review) -> str:
    return hashlib.sha256(json.dumps(review.document(), sort_keys=True).encode()).hexdigest()


def make_plan(
    review: Review,
    slim_folders: SlimFolders,
    profile: str,
    policy: Policy,
    agents: Collection[str],
    lodged: Collection[str],
    lang: str,
) -> Document:
    """`lodged` are the names of skills that really live in an agent's folder, and so must be adopted."""
    steps = [_step(review, row, policy, lodged, lang) for row in _one_for_each_name(review)]
    current = {plugin["id"]: plugin["enabled"] for plugin in review.inventory["plugins"]}
    steps += (
        {
            "name": key,
            "group": "plugin-level",
            "state": state,
            "changes": current[key] is not (state == "on"),
            **_words(lang, "plugin", say(lang, "action.plugin", detail=state)),
        }
        for key, state in sorted(review.plugins.items())
    )
    identifier = hashlib.sha256(f"{review_digest(review)} {profile} {time.time()}".encode()).hexdigest()[:10]
    moved = [step for step in steps if step["changes"] and step["group"] in ("project", "archive-and-shell")]
    tally = Counter(step["group"] for step in steps)
    return {
        "id": identifier,
        "createdAt": iso(time.time()),
        "profile": profile,
        "lang": lang,
        "auditId": review.inventory["auditId"],
        "inventoryRevision": review.inventory["inventoryRevision"],
        "reviewDigest": review_digest(review),
        "backup": f"{slim_folders.plan(identifier)}/backup",
        "counts": {group: tally[group] for group in GROUPS},
        "risks": [say(lang, f"risk.{kind}", name=name) for kind, name in _risks(review, moved, agents)],
        "missingEvidence": [
            say(lang, "missing.usage", name=step["name"])
            for step in moved
            if review.skills[step["skillId"]]["actualCallCount"] is None
        ],
        "steps": sorted(steps, key=lambda step: (GROUPS.index(step["group"]), step["name"])),
    }


def _one_for_each_name(review: Review) -> Iterator[Document]:
    """A placement goes by name, and a found skill can have several copies."""
    groups: dict[str, list[Document]] = {}
    for row in review.decisions.values():
        groups.setdefault(review.skills[row["skillId"]]["name"].casefold(), []).append(row)
    for name, rows in groups.items():
        decided = [row for row in rows if row["decision"] != "undecided"]
        if len({(row["decision"], *row["projects"]) for row in decided}) > 1:
            raise SkilldError(
                "bad-decision",
                name,
                f"The copies of {name} have different decisions.",
                "Give them the same one.",
            )
        row = (decided or rows)[0]
        if (
            row["decision"] in ("project", "trigger")
            and any(each["rareCritical"] for each in rows)
            and not row["rareCriticalConfirmed"]
        ):
            message = f"{name} is marked critical, and its move has not been confirmed."
            raise SkilldError("critical", name, message, f"Set it again, with:  --confirm {quote(name)}")
        yield row


def _words(lang: str, kind: str, action: str) -> dict[str, str]:
    return {
        "action": action,
        **{part: say(lang, f"{part}.{kind}") for part in ("precheck", "acceptance", "rollback")},
    }


def _step(review: Review, row: Document, policy: Policy, lodged: Collection[str], lang: str) -> Document:
    skill, decision = review.skills[row["skillId"]], row["decision"]
    now = policy.placements.get(skill["name"].casefold())
    wanted = (
        decision,
        tuple(absolute(path, home()) for path in row["projects"]),
        tuple(row["triggerTerms"]),
        row["rareCritical"],
    )
    present = (now.place, now.projects, now.triggers, now.critical) if now else ("global", (), (), False)
    changes = decision != "undecided" and wanted != present
    adopt = changes and decision != "global" and skill["name"] in lodged
    ripe = (
        not changes
        and now
        and now.place is Place.TRIGGER
        and not now.critical
        and time.time() - now.since >= OBSERVATION
    )
    action = say(
        lang,
        f"action.{decision}" if changes else "action.delete" if ripe else "action.none",
        detail=", ".join([*row["projects"], *row["triggerTerms"]]),
    )
    return {
        "name": skill["name"],
        "group": "delete-candidate" if ripe else _GROUPS[decision],
        "changes": changes,
        "adopt": adopt,
        "path": skill["entryPath"],
        **{
            key: row[key]
            for key in ("skillId", "contentHash", "decision", "projects", "triggerTerms", "rareCritical")
        },
        **_words(lang, "skill", say(lang, "action.adopt") * adopt + action),
    }


def _risks(review: Review, moved: list[Document], agents: Collection[str]) -> Iterator[tuple[str, str]]:
    for step in moved:
        longer = (
            step["decision"] == "trigger" and review.skills[step["skillId"]]["shellEffect"] == "increased"
        )
        kinds = {"critical": step["rareCritical"], "adopt": step["adopt"], "increased": longer}
        yield from ((kind, step["name"]) for kind, applies in kinds.items() if applies)
    if any(step["projects"] for step in moved):
        yield from (("no-projects", title(agent)) for agent in agents if not registry()[agent].project)
