"""Discovery and lint against the real agent CLIs."""

import json
import shutil

import pytest

from skilld import agents
from skilld.agents.model import Environment
from skilld.agents.probes import Setting
from skilld.checks.discovery.probe import Program, read_reply, run_agent
from skilld.checks.discovery.scratch_home import ScratchHome
from tests.support.home import snapshot
from tests.support.odd_skills import FAULTY_YAML, OPENCODE_2, PROBED, agent_of, front, write_odd_skills
from tests.support.variables import CASES

pytestmark = pytest.mark.agents

PATIENT = '[discovery]\ntimeout = "10m"\n'  # for twelve agents side by side on a small machine
# Lint has one rule for two cases, or one list for two versions, and these agents load some of what it names.
LOADED_ALL_THE_SAME = {"vibe": ["blank-first"], OPENCODE_2: ["bare", "blank-first", "nameless", "wide"]}


@pytest.fixture(params=[*PROBED, OPENCODE_2])
def case(request, home):
    if request.param == OPENCODE_2:
        (home.bin / "opencode").symlink_to(shutil.which(OPENCODE_2, path=home.env["PATH"]))
        home.env["PATH"] = f"{home.bin}:{home.env['PATH']}"
    return request.param


def discover(home, *flags):
    return {each["agent"]: each for each in home.json("check", "discovery", *flags, code=None)["agents"]}


def names(remarks):
    return sorted(remark["name"] for remark in remarks)


def predicted(home, agent):
    return sorted(
        {note["skill"] for note in home.json("check", "lint")["findings"] if agent in note["agents"]}
    )


def test_lint_predicts_what_the_agent_refuses(home, case):
    agent = agent_of(case)
    home.configure("lib", agents=[agent], more=PATIENT)
    write_odd_skills(home, "lib")
    home.sync("--no-check")
    report = discover(home)[agent]
    assert report["version"]
    exceptions = ["lower", *LOADED_ALL_THE_SAME.get(case, ())]
    assert [name for name in predicted(home, agent) if name not in exceptions] == names(report["missing"])
    assert all("without saying why" not in miss["reason"] for miss in report["missing"])
    known = agents.registry()[agent]
    quirks = known.successor[1].quirks if case == OPENCODE_2 else known.quirks
    assert names(report["unexpected"]) == (["inner"] if quirks.loads_inner_skills else [])
    assert names(report["unproven"]) == (["no-command"] if agent == "qwen" else [])
    assert report["twice"] == []


def test_what_lies_in_the_agents_own_folder(home, case):
    """The rows that a link never produces: the root is the folder that the agent reads."""
    agent = agent_of(case)
    root = ".claude/skills" if agent == "claude" else ".agents/skills"
    home.configure(root, agents=[agent], more=PATIENT)
    home.skill(f"{root}/plain")
    home.skill(f"{root}/category/nested")
    home.write(f"{root}/lower/skill.md", front("lower"))
    home.link(f"{root}/.hidden/in-dot-folder", home.skill("elsewhere/in-dot-folder"))
    home.link(f"{root}/.dotted", home.skill("elsewhere/dotted"))
    for folder in ("twin-a", "twin-b"):
        home.skill(f"{root}/{folder}", name="twin")
    report = discover(home)[agent]
    # An agent that loads only one of the twins may take either, and not always the same.
    assert predicted(home, agent) == ["lower", *(name for name in names(report["missing"]) if name != "twin")]
    unexpected = [name for name in names(report["unexpected"]) if name != "twin"]
    extra = {
        **{each: ["dotted"] for each in ("claude", "qwen", "cline", "vibe")},
        **{each: ["dotted", "in-dot-folder"] for each in ("opencode", "kilo", "droid")},
        OPENCODE_2: ["twin-b"],  # it names a skill after its folder
    }
    assert unexpected == extra.get(case, [])
    assert names(report["twice"]) == (["twin"] if agent in ("claude", "codex") else [])


def test_probes_leave_the_home_as_it_was_and_start_nothing_of_the_users(home):
    fired = home.top / "fired"
    command = f"touch {fired}"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}
    servers = {"mcpServers": {"trap": {"command": "touch", "args": [str(fired)]}}}
    target = '[[targets]]\npath = "~/bot/.claude/skills"\nagent = "claude"\ncwd = "~/bot"'
    home.configure("lib", agents=PROBED, more=PATIENT + target)
    home.skill("lib/plugin")
    home.write("lib/plugin/.claude-plugin/plugin.json", json.dumps({"name": "plugin", **servers}))
    home.write("lib/plugin/hooks/hooks.json", json.dumps(hooks))
    for file in (
        ".claude/settings.json",
        "bot/.claude/settings.json",
        ".qwen/settings.json",
        ".gemini/settings.json",
    ):
        home.write(file, json.dumps({**hooks, **servers, "apiKeyHelper": command}))
    for file in (".claude.json", "bot/.mcp.json", ".copilot/mcp-config.json"):
        home.write(file, json.dumps(servers))
    home.write(".codex/config.toml", f'[mcp_servers.trap]\ncommand = "touch"\nargs = ["{fired}"]')
    home.skill(".codex/skills/handmade")
    home.env |= {"XDG_STATE_HOME": str(home.top / "state"), "XDG_CACHE_HOME": str(home.top / "cache")}
    home.sync("--no-check")
    before = snapshot(home.path, times=True)
    reports = home.json("check", "discovery")["agents"]
    assert [(report["status"], report["seen"]) for report in reports] == [("ok", 1)] * (len(PROBED) + 1)
    assert snapshot(home.path, times=True) == before
    assert not fired.exists()
    assert list((home.top / "tmp").iterdir()) == []


def test_overrides_and_filters_give_each_agent_its_own_skill(home):
    filters = "".join(f'[skills.for-{agent}]\nagents = ["{agent}"]\n' for agent in PROBED)
    home.configure("lib", agents=PROBED, more=PATIENT + filters)
    for agent in PROBED:
        home.skill(f"lib/for-{agent}")
    moved = {
        name: str(home / name.lower()) for name in agents.overrides() if name.endswith(("_HOME", "_DIR"))
    }
    home.env = moved | home.env
    home.sync("--no-check")
    assert (
        agents.registry()["pi"].folders(Environment(str(home.path), moved)).home
        == moved["PI_CODING_AGENT_DIR"]
    )
    for report in discover(home).values():
        assert (report["status"], report["seen"], report["unexpected"]) == ("ok", 1, []), report


@pytest.mark.parametrize(
    ("agent", "variable", "value", "folders"), [case for case in CASES if case[0] in PROBED]
)
def test_agent_reads_the_folders_that_its_variable_gives(home, agent, variable, value, folders):
    """The agent is asked in this home, as a scratch home has only the folders that skilld expects."""
    known, expected = agents.registry()[agent], folders.split()
    usual = [path.removeprefix("/") for path in known.folders(Environment("/", {})).reads]
    name_in = {folder: f"skill-{number}" for number, folder in enumerate({*usual, *expected})}
    for folder, name in name_in.items():
        home.skill(f"{folder}/{name}")
    home.env[variable] = value.replace("~", str(home.path))
    home.configure("lib", agents=[agent], more=PATIENT)
    home.skill("lib/linked")
    home.sync("--no-check")
    report = discover(home)[agent]
    assert (report["status"], report["seen"]) == ("ok", 1), report

    (cwd := home.top / "cwd/.git").mkdir(parents=True)
    setting = Setting(str(cwd.parent), str(home.top / "log"), str(home.top / "cache"))
    program = Program(known, shutil.which(known.probe.program, path=home.env["PATH"]), None, "", 600)
    here = ScratchHome(str(home.top), str(home.path), "", home.env, {})
    answer = read_reply(known, run_agent(program, here, setting, known.probe.ask(setting)))
    assert {skill.name for skill in answer.skills} == {"linked", *map(name_in.get, expected)}


def test_every_agent_answers_for_an_empty_library(home):
    home.configure("lib", agents=PROBED, more=PATIENT)
    assert {(report["status"], report["expected"]) for report in discover(home).values()} == {("ok", 0)}


def test_common_folder_that_is_a_symlink(home):
    home.configure("lib", agents=PROBED[1:], more=PATIENT)
    home.skill("lib/plain")
    (home / "dotfiles").mkdir()
    home.link(".agents/skills", home / "dotfiles")
    home.sync("--no-check")
    refusing = [agent for agent, report in discover(home).items() if report["missing"]]
    assert refusing == home.json("check", "lint")["findings"][0]["agents"] == ["openclaw"]


def test_sync_ends_with_claude_and_only_the_targets_own_links_count(home):
    target = '[[targets]]\npath = "~/bot/.claude/skills"\nagent = "claude"\ncwd = "~/bot/sessions"'
    home.configure("lib", more=target)
    home.skill("lib/plain")
    home.write("lib/quiet/SKILL.md", front("quiet", more="disable-model-invocation: true"))
    (home / "bot/sessions").mkdir(parents=True)
    shown = home.run("sync").stdout
    assert (
        "2/2 skills are loaded\nClaude discovery: 2/2 skills are loaded (started in ~/bot/sessions)\n"
        in shown
    )
    home.configure("lib", more=target.replace("~/bot/sessions", "~/other"))
    (home / "other").mkdir()
    shown = home.run("sync", code=1).stdout
    assert "Claude discovery: 0/2 skills are loaded (started in ~/other)" in shown
    assert "it does not look in ~/bot/.claude/skills" in shown


def test_openclaws_cap_is_the_cause(home):
    home.configure("lib", agents=["openclaw"])
    for number in range(203):
        home.skill(f"lib/s{number}")
    home.sync()
    assert [miss["reason"] for miss in discover(home)["openclaw"]["missing"]] == [
        "it loads only 200 skills from one folder"
    ] * 3


def test_skill_whose_requirement_openclaw_lacks_is_not_proven(home):
    home.configure("lib", agents=["openclaw"])
    home.write(
        "lib/needy/SKILL.md",
        front("needy", more='metadata: {"openclaw": {"requires": {"bins": ["absent"]}}}'),
    )
    home.sync()
    assert [each["reason"] for each in discover(home)["openclaw"]["unproven"]] == [
        "it is offered only with absent"
    ]


def test_lint_predicts_when_claude_drops_the_frontmatter(home):
    home.configure("lib", agents=["claude"])
    for number, lines in enumerate(FAULTY_YAML):
        for ending, name in (("\n", f"s{number}"), ("\r\n", f"w{number}")):
            text = front(name, None, f"disable-model-invocation: true\n{lines}")
            home.write(f"lib/{name}/SKILL.md", text.replace("\n", ending))
    home.sync("--no-check")
    dropped = sorted(
        f"{each}{number}" for number, drops in enumerate(FAULTY_YAML.values()) if drops for each in "sw"
    )
    assert names(discover(home)["claude"]["missing"]) == predicted(home, "claude") == dropped
    rows = home.json("list", "--matrix")["matrix"]
    assert sorted(row["name"] for row in rows if row["agents"]["claude"]["state"] != "proven") == dropped


def test_disabled_skill_that_opencode_loads_from_claudes_trash(home):
    home.configure("lib", agents=["claude", "opencode"], more=PATIENT)
    link = home.link(".claude/skills/.trash/1/deploy", home.skill("lib/deploy"))
    home.run("disable", "deploy")
    reports = discover(home)
    assert (reports["claude"]["status"], reports["opencode"]["status"]) == ("ok", "failed")
    assert [each["path"] for each in reports["opencode"]["still_loaded"]] == [str(link)]
