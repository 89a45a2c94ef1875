"""The known agents: their rows, how each is found on a machine, and how they are listed."""

import re

import pytest

from skilld import agents
from skilld.agents.model import Environment
from skilld.links.routes import Role, route
from tests.support.home import REPOSITORY, codes
from tests.support.variables import CASES

ANYWHERE = Environment("/nowhere", {})


def listed(home, *flags):
    return {agent["name"]: agent for agent in home.json("agents", *flags)["agents"]}


def those(home, field):
    return {name for name, agent in listed(home).items() if agent[field]}


def test_each_agent_alone_has_one_target_which_is_the_common_folder_if_it_reads_that():
    assert len(agents.registry()) >= 55
    for name, agent in agents.registry().items():
        folders = agent.folders(ANYWHERE)
        routes = route({name: folders}, (), ANYWHERE.common, ())
        targets = [folder.path for folder in routes.folders.values() if folder.role is Role.TARGET]
        assert targets == [ANYWHERE.common if ANYWHERE.common in folders.reads else folders.private], name
        assert all(re.fullmatch(r"/nowhere/[.\w][-./\w]*/skills", path) for path in folders.reads), name


def test_no_two_agents_share_a_home_or_a_title():
    every = agents.registry().values()
    assert len({agent.folders(ANYWHERE).home for agent in every}) == len(every)
    assert len({agent.title for agent in every}) == len(every)


def test_each_agent_is_found_by_its_own_files_and_no_other_is(tmp_path):
    for name, agent in agents.registry().items():
        environment = Environment(str(tmp_path / name), {})
        folders = agent.folders(environment)
        (tmp_path / folders.home / "skills/by-another-installer").mkdir(parents=True)
        assert agents.installed(environment) == []
        (tmp_path / folders.home / "settings.json").touch()
        assert agents.installed(environment) == ([name] if agent.detectable else [])


def test_manual_names_every_agent():
    manual = (REPOSITORY / "docs/reference/agents.md").read_text()
    assert [name for name in agents.registry() if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("agent", "variable", "folder"),
    [("hermes", "HERMES_HOME", "moved/skills"), ("devin", "XDG_CONFIG_HOME", "moved/devin/skills")],
)
def test_variable_moves_a_row(agent, variable, folder):
    assert variable in agents.registry()[agent].variables
    environment = Environment("/nowhere", {variable: "~/moved" if agent == "hermes" else "/nowhere/moved"})
    assert agents.registry()[agent].folders(environment).private.endswith(folder)


@pytest.mark.parametrize("agent", ["augment", "cline", "roo", "goose", "windsurf", "amp"])
def test_filter_that_leaks_through_the_common_folder_is_reported(home, agent):
    home.skill(".agents/skills/deploy")
    filters = '[skills.deploy]\nagents = ["codex"]'
    home.configure(".agents/skills", agents=["codex", agent], more=filters)
    assert codes(home.sync()) == ["filter-leak"]


@pytest.mark.parametrize(("agent", "variable", "value", "folders"), CASES)
def test_variable_changes_the_folders_that_an_agent_reads(agent, variable, value, folders):
    assert variable in agents.registry()[agent].variables
    environment = Environment("/nowhere", {variable: value.replace("~", "/nowhere")})
    reads = agents.registry()[agent].folders(environment).reads
    assert sorted(reads) == sorted(map(environment.path, folders.split()))


def test_manual_names_every_variable():
    manual = (REPOSITORY / "docs/reference/agents.md").read_text()
    assert [name for name in agents.overrides() if f"`{name}`" not in manual] == []


def test_agent_on_the_path_is_installed_and_stays_served_under_another_path(home):
    for program in ("claude", "codex", "gemini", "pi"):  # this `pi` is some other program
        home.program(program, "true")
    assert "Installed agents: Claude Code, Codex and Gemini CLI\n" in home.run("init").stdout
    (home.bin / "gemini").unlink()
    assert codes(home.sync("--no-check")) == []
    assert those(home, "served") == {"claude", "codex", "gemini"}
    home.sync("--force", "--no-check")
    assert those(home, "served") == those(home, "installed") == {"claude", "codex"}


def test_antigravitys_ide_is_not_taken_for_gemini(home):
    home.configure("lib", agents=None)
    for file in ("antigravity/brain/task.md", "antigravity-browser-profile/x", "config/a.json", "GEMINI.md"):
        home.write(f".gemini/{file}", "")
    assert those(home, "installed") == {"antigravity-ide"}
    assert listed(home)["antigravity-ide"]["targets"] == [str(home / ".gemini/config/skills")]
    home.write(".gemini/settings.json", "{}")
    assert those(home, "installed") == {"antigravity-ide", "gemini"}


def test_list_tells_installed_from_served(home):
    home.configure("lib", agents=["claude", "jazz"])
    home.write(".junie/settings.json", "{}")
    assert (those(home, "installed"), those(home, "served")) == ({"junie"}, {"claude", "jazz"})
    assert those(home, "ignores_links") == {"kiro", "continue", "antigravity-ide"}
    assert {agent["evidence"] for agent in listed(home).values()} == {"run", "documented", "reported"}
    shown = " ".join(home.run("agents").stdout.split())
    assert "junie Junie reported yes no ~/.junie/skills" in shown
    assert "jazz Jazz reported unknown yes ~/.jazz/skills" in shown
    assert set(agents.registry()) <= set(shown.replace(",", "").split())
    assert "~/.trae/skills" in home.run("agents", "-v").stdout


def test_init_names_the_skills_folders_that_it_does_not_serve(home):
    for folder in (".roo", ".brand-new", ".config/newer", ".claude", ".dotfiles", ".junie", "work"):
        home.skill(f"{folder}/skills/one")
    home.write(".junie/settings.json", "{}")
    home.link(".alias/skills", home.claude)
    said = " ".join(home.run("init").stdout.split())
    assert '~/.roo/skills If you use Roo Code, add "roo" to `agents`' in said
    assert "~/.brand-new/skills If an agent reads it" in said
    home.config.unlink()
    assert home.json("init")["unserved"] == [
        {"path": str(home / ".brand-new/skills"), "agent": None},
        {"path": str(home / ".config/newer/skills"), "agent": None},
        {"path": str(home / ".roo/skills"), "agent": "roo"},
    ]
    targets = '[[targets]]\npath = "~/.brand-new/skills"\n[[targets]]\npath = "~/.config/newer/skills"'
    home.configure(".dotfiles/skills", agents=["claude", "junie", "roo"], more=targets)
    assert home.json("agents")["unserved"] == []
