"""Where each source loads and why, checked against `place` with no disk."""

import pytest

from skilld.config.machine import Machine
from skilld.config.policy import Rename, Verdict
from tests.support.reconciling import CLAUDE, CODEX, COMMON, laid_out, only, placed, skill, slimmed, target

DEPLOY = skill("host/deploy")
IN_SET = {"sets": {"ops": ("dep*",)}}
IN_SHOP = {"placements": {"deploy": slimmed("project", "/shop")}}
BLOG_ONLY = Machine(sets=(), project_sets={"/blog": ("ops",)})


@pytest.mark.parametrize(
    ("choices", "where", "projects", "reason"),
    [
        ({}, "home", [], None),
        (IN_SET, "home", [], None),
        ({"placements": {"deploy": slimmed("global")}}, "home", [], None),
        ({**IN_SET, "machine": Machine(sets=())}, "nowhere", [], "its set ops is not in use"),
        ({**IN_SET, "machine": BLOG_ONLY}, "projects", ["/blog"], "its set ops is not in use"),
        ({**IN_SET, "machine": BLOG_ONLY._replace(sets=None)}, "home", ["/blog"], None),
        ({"hosts": {"deploy": ("lab",)}}, "nowhere", [], "the config has it only on lab, and this is desk"),
        (
            {**IN_SET, **IN_SHOP, "machine": BLOG_ONLY, "hosts": {"deploy": ()}},
            "nowhere",
            [],
            "the config has it on no machine, and this is desk",
        ),
        (IN_SHOP, "projects", ["/shop"], "the policy places it in chosen projects"),
        ({**IN_SET, **IN_SHOP, "machine": BLOG_ONLY}, "projects", ["/blog"], "its set ops is not in use"),
        (
            {**IN_SET, **IN_SHOP, "machine": BLOG_ONLY._replace(sets=None)},
            "projects",
            ["/shop", "/blog"],
            "the policy places it in chosen projects",
        ),
        (
            {"placements": {"deploy": slimmed("trigger")}},
            "shell",
            [],
            "the policy places it behind a trigger shell",
        ),
    ],
)
def test_the_first_choice_that_applies_decides_where(choices, where, projects, reason):
    placement = placed([DEPLOY], **choices).of(DEPLOY.source)
    assert (placement.where, list(placement.projects)) == (where, projects)
    assert (placement.reason and str(placement.reason)) == reason


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (skill("team/deploy", "disabled"), "the policy switches off the name"),
        (skill("team/deploy", "shadowed", "host/deploy"), "root host comes first"),
    ],
)
def test_a_source_that_has_not_won_its_name_loads_nowhere(entry, reason):
    placement = placed([entry], **IN_SHOP).of(entry.source)
    assert (placement.where, placement.projects, str(placement.reason)) == ("nowhere", (), reason)


def test_a_filter_and_a_disable_each_keep_a_skill_from_their_agents():
    choices = {"filters": {"deploy": only("claude", "codex")}, "disabled_for": {"deploy": {"codex"}}}
    placement = placed([DEPLOY], **choices).of(DEPLOY.source)
    assert [str(placement.reason_for(agent) or "") for agent in ("claude", "codex", "gemini")] == [
        "",
        "it is disabled for codex",
        "the config says that it is only for claude, codex",
    ]


@pytest.mark.parametrize(
    ("tables", "verdict", "expected"),
    [
        ({"ship": only("codex")}, "same", only("codex")),
        ({"ship": only("codex")}, "unsure", only("codex")),
        ({"ship": only("codex")}, "different", None),
        ({"ship": only("codex"), "deploy": only("claude")}, "same", only("claude")),
    ],
)
def test_a_table_of_the_config_holds_for_the_new_name(tables, verdict, expected):
    renamed = {Rename("ship", "deploy", Verdict(verdict))}
    assert placed([DEPLOY], filters=tables, renamed=renamed).of(DEPLOY.source).filter == expected


@pytest.mark.parametrize(
    ("agents", "disabled_for", "folders", "problems"),
    [
        ("claude codex", "claude", [COMMON], []),
        ("claude codex", "codex", [CLAUDE], []),
        ("claude codex", "gemini", [CLAUDE, COMMON], []),
        ("claude codex", "claude codex", [], []),
        ("claude codex gemini", "gemini", [CLAUDE, CODEX], []),
        ("claude opencode", "opencode", [CLAUDE], ["filter-leak"]),
    ],
)
def test_a_disable_for_some_agents_moves_no_more_links_than_it_must(agents, disabled_for, folders, problems):
    choice = {"deploy": set(disabled_for.split())}
    result = laid_out([DEPLOY], agents=agents.split(), targets=[target("extra")], disabled_for=choice)
    assert result == ({f"{folder}/deploy": "host/deploy" for folder in (*folders, "extra")}, problems)
