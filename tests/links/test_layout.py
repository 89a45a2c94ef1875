"""Which link belongs in which folder, checked against `lay_out` with no disk."""

import pytest

from tests.support.reconciling import CLAUDE, CODEX, COMMON, laid_out, only, skill, skip, slimmed, target

DEPLOY = skill("host/deploy")


def links_to(source, *folders):
    return {f"{folder}/{source.rpartition('/')[2]}": source for folder in folders}


@pytest.mark.parametrize(
    "other",
    [
        skill("team/deploy", "shadowed", "host/deploy"),
        skill("team/review", "disabled"),
        skill("team/review", linkable=False),
    ],
    ids=["shadowed", "disabled", "not linkable"],
)
def test_only_an_effective_source_is_linked(other):
    assert laid_out([DEPLOY, other]) == (links_to("host/deploy", CLAUDE, COMMON), [])


@pytest.mark.parametrize(
    ("agents", "allowed", "folders", "problems"),
    [
        ("claude codex", only("claude"), [CLAUDE], []),
        ("claude codex", only("codex"), [CODEX], []),
        ("claude codex", only("claude", "codex"), [CLAUDE, CODEX], []),
        ("claude codex", only("gemini"), [], []),
        ("claude codex", only(), [], []),
        ("claude codex", skip("claude"), [CODEX], []),
        ("claude codex gemini", skip("gemini"), [CLAUDE, CODEX], []),
        ("claude opencode", only("claude", "opencode"), [CLAUDE], []),
        ("claude opencode", only("opencode"), [".opencode/skills"], []),
        ("claude opencode", only("claude"), [CLAUDE], ["filter-leak"]),
    ],
)
def test_filtered_skill_goes_to_private_folders(agents, allowed, folders, problems):
    result = laid_out([DEPLOY], agents=agents.split(), filters={"deploy": allowed})
    assert result == (links_to("host/deploy", *folders), problems)


@pytest.mark.parametrize("key", ["ship it", "deploy"])
def test_filter_matches_the_name_or_the_link_name_in_any_case(key):
    result = laid_out(
        [skill("host/Deploy", name="Ship It"), skill("team/review")], filters={key: only("codex")}
    )
    assert result == (links_to("host/Deploy", CODEX) | links_to("team/review", CLAUDE, COMMON), [])


@pytest.mark.parametrize(
    ("keys", "allowed", "is_linked"),
    [
        ({}, None, True),
        ({"include": ("DEP*",)}, None, True),
        ({"include": ("review",)}, None, False),
        ({"include": ()}, None, False),
        ({"exclude": ("d*",)}, None, False),
        ({"include": ("deploy",), "exclude": ("d*",)}, None, False),
        ({}, only("claude"), False),
        ({"agent": "claude"}, only("claude"), True),
        ({"agent": "claude"}, skip("claude"), False),
        ({"agent": "claude", "exclude": ("d*",)}, only("claude"), False),
    ],
)
def test_extra_target_follows_its_patterns_and_its_agent(keys, allowed, is_linked):
    filters = {"deploy": allowed} if allowed else {}
    result = laid_out([DEPLOY], agents=[], targets=[target("extra", **keys)], filters=filters)
    assert result == (links_to("host/deploy", "extra") if is_linked else {}, [])


@pytest.mark.parametrize(("lives_in", "linked_in"), [(COMMON, CLAUDE), (CLAUDE, COMMON), (CODEX, CLAUDE)])
def test_agent_that_reads_a_skill_where_it_lives_gets_no_link_to_it(lives_in, linked_in):
    assert laid_out([skill(f"{lives_in}/deploy")]) == (links_to(f"{lives_in}/deploy", linked_in), [])


@pytest.mark.parametrize(
    ("entry", "options", "problem"),
    [
        (skill(f"{COMMON}/deploy", "disabled"), {}, "still-visible"),
        (skill(f"{COMMON}/deploy", "shadowed", "host/deploy"), {}, "still-visible"),
        (skill(f"{COMMON}/deploy"), {"hosts": {"deploy": ()}}, "still-visible"),
        (skill(f"{COMMON}/deploy"), {"filters": {"deploy": only()}}, "filter-leak"),
    ],
    ids=["disabled", "shadowed", "withdrawn", "filtered"],
)
def test_skill_that_lives_in_a_target_cannot_be_hidden(entry, options, problem):
    assert laid_out([entry], **options) == ({}, [problem])


@pytest.mark.parametrize("name", ["synced", "Synced"])
def test_reserved_name_is_linked_only_for_the_other_agents(name):
    assert laid_out([skill(f"team/{name}")]) == (links_to(f"team/{name}", COMMON), ["reserved-name"])


def test_source_is_linked_as_its_shell_or_not_in_the_home():
    placements = {"deploy": slimmed("trigger"), "review": slimmed("project", "/shop")}
    shells = {"host/deploy": "generated/deploy"}
    result = laid_out([DEPLOY, skill("team/review")], placements=placements, shells=shells)
    assert result == (links_to("generated/deploy", CLAUDE, COMMON), [])


@pytest.mark.parametrize(
    ("keys", "problems"),
    [
        ({"path": "team"}, ["target-in-root"]),
        ({"path": "team/below"}, ["target-in-root"]),
        ({"path": "host/deploy"}, ["target-in-root"]),
        ({"path": "host/deploy/skills"}, ["target-in-root"]),
        ({"path": "team", "exclude": ("*",)}, []),
    ],
)
def test_nothing_is_linked_into_a_shared_root_or_a_skill(keys, problems):
    result = laid_out([DEPLOY], targets=[target(**keys)], shared=["team"])
    assert result == (links_to("host/deploy", CLAUDE, COMMON), problems)
