"""Which folder each agent is served from."""

import pytest

from tests.support.home import codes, counts


def served(home, name="deploy"):
    return sorted(
        str(path.parent.relative_to(home.path))
        for path in home.path.rglob("*")
        if path.name == name and path.is_symlink()
    )


@pytest.fixture
def one(home):
    home.skill("host/deploy")
    return home


COMMON = ".agents/skills"


def test_agent_that_reads_a_served_folder_gets_none_of_its_own(one):
    one.configure("host", agents=["amp", "goose", "claude", "gemini", "codex"])
    one.sync()
    assert served(one) == [COMMON, ".claude/skills"]


@pytest.mark.parametrize(
    ("agent", "variable", "folder"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "moved/skills"),
        ("gemini", "GEMINI_CLI_HOME", "moved/.gemini/skills"),
        ("openclaw", "OPENCLAW_STATE_DIR", "moved/skills"),
        ("copilot", "COPILOT_HOME", "moved/skills"),
    ],
)
def test_override_moves_an_agent(one, agent, variable, folder):
    one.configure("host", agents=[agent])
    one.sync(env={variable: str(one / "moved")})
    assert served(one) == [folder]


@pytest.mark.parametrize(
    ("agent", "variable"), [("codex", "CODEX_HOME"), ("qwen", "QWEN_HOME"), ("pi", "PI_CODING_AGENT_DIR")]
)
def test_override_moves_a_private_folder(one, agent, variable):
    one.configure("host", agents=[agent], more=f'[skills.deploy]\nagents = ["{agent}"]')
    one.sync(env={variable: str(one / "moved")})
    assert served(one) == ["moved/skills"]


def test_filter_uses_private_folders_and_lifting_it_cleans_them(one):
    three = ["claude", "codex", "gemini"]
    one.configure("host", agents=three, more='[skills.Deploy]\nskip_agents = ["gemini"]')
    assert codes(one.sync()) == []
    assert served(one) == [".claude/skills", ".codex/skills"]
    one.configure("host", agents=three)
    one.sync()
    assert served(one) == [COMMON, ".claude/skills"]


def test_filter_that_cannot_be_kept_is_linked_and_reported(one):
    one.configure("host", agents=["claude", "opencode"], more='[skills.deploy]\nagents = ["claude"]')
    assert codes(one.sync()) == ["filter-leak"]
    assert served(one) == [".claude/skills"]
    assert codes(one.sync("--force", env={"OPENCODE_DISABLE_CLAUDE_CODE_SKILLS": "1"})) == []


def test_extra_targets_follow_their_patterns_and_their_agent(one):
    one.skill("host/draft-x")
    one.skill("host/gpu")
    targets = """
        [[targets]]
        path = "~/plain"
        exclude = ["draft-*"]
        [[targets]]
        path = "~/bot"
        agent = "claude"
        include = ["g*", "draft-*"]
        [skills.gpu]
        agents = ["claude"]
    """
    one.configure("host", agents=[], more=targets)
    one.sync()
    assert sorted(one.links("plain")) == ["deploy"]
    assert sorted(one.links("bot")) == ["draft-x", "gpu"]


def test_agent_is_installed_by_what_it_wrote_and_not_by_path(one):
    one.configure("host", agents=None)
    one.program("kiro", "true")
    one.skill(".roo/skills/by-another-installer")
    one.write(".gemini/antigravity-cli/settings.json", "{}")
    one.write(".junie/state.json", "{}")
    one.sync()
    assert one.json("status", code=3)["agents"] == ["claude", "codex", "antigravity", "junie"]
    assert counts(one.sync()) == (0, 0, 0)
    (one / ".junie/state.json").unlink()
    assert counts(one.sync()) == (0, 0, 1)
