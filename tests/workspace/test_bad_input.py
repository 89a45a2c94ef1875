"""Broken and hostile files in a checkout."""

import json
import os

import pytest

from skilld.base.blocks import with_block
from skilld.base.problems import SkilldError
from skilld.workspace.agent_files import BLOCKS
from skilld.workspace.checkout import Checkout
from skilld.workspace.openclaw_jobs import jobs_of
from skilld.workspace.scopes import Scope
from skilld.workspace.skills import resolve
from tests.support.home import codes, snapshot
from tests.support.team import AGENTS, WORKSPACE, forced, job


def registry(*records):
    return '{"skills": [\n' + ",\n".join(map(json.dumps, (forced("fine"), *records))) + "\n]}"


BROKEN = [
    ('{"skills": [\n{"name": "a",}\n]}', 2, "not JSON"),
    ("", 1, "empty"),
    ("[]", 1, "one object"),
    ("[" * 100_000, 1, "too deep"),
    ('{\n"skills": {}}', 2, "must be a list"),
    ('{\n"skill": []}', 2, "`skills` is"),
    ('{"skills": [\n{"name": "a",\n"tier": "off", "tier": "always"}]}', 3, "twice"),
    (registry(forced("../../../.claude/skills/x")), 3, "folder's name"),
    (registry(forced("a", "sometimes")), 3, "must be always"),
    (registry(forced("a", "off")), 3, "only an override"),
    (registry(forced("a", force="yes")), 3, "true or false"),
    (registry(forced("a", agent="claude", skipAgents=["codex"])), 3, "not both"),
    (registry(forced("a", skipagents=["codex"])), 3, "`skipAgents` is"),
    (registry(forced("a", skipAgents=["Codex"])), 3, "codex is"),
    (registry(forced("a", agent="claude-code")), 3, "claude is"),
    (registry(forced("a", owner="\ud800")), 3, "character"),
    (registry({"name": "a", "from": "../other", "tier": "always"}), 3, "scope's path"),
    (registry({"name": "a", "from": "/etc", "tier": "always"}), 3, "scope's path"),
    (registry({"name": "a", "from": "external", "tier": "always"}), 3, "`owner`"),
    (
        registry(forced("a", source={"repo": "r", "path": "../..", "ref": "main"})),
        3,
        "folder in the repository",
    ),
]


def refusal(read, home, name, content, *more):
    """The message with which the reader refuses a checkout that has this file."""
    top = str(home.write(f"team/{name}", content).parent)
    with pytest.raises(SkilldError) as raised:
        read(Checkout(top), [Scope("global", top)], *more)
    return raised.value.problem.message


@pytest.mark.parametrize(("content", "line", "words"), BROKEN, ids=[words for _, _, words in BROKEN])
def test_broken_registry_names_its_line(home, content, line, words):
    message = refusal(resolve, home, "skills.json", content, ["me"], "claude")
    assert message.startswith(f"~/team/skills.json:{line}: ")
    assert words in message


def test_broken_registry_leaves_the_last_good_wiring(team, home):
    for agent in AGENTS:
        team.connect(agent)
    wiring = [(team.links(agent), team.context(agent)) for agent in AGENTS]
    for content, place in [("", ":1: "), (registry(forced("a", owner="\ud800")), ":3: ")]:
        team.write("people/me/skills.json", content)
        [problem] = home.sync(code=1)["problems"]
        assert problem["message"].startswith(f"~/team/people/me/skills.json{place}")
        assert [(team.links(agent), team.context(agent)) for agent in AGENTS] == wiring
    assert codes(team.relink(code=1)) == ["bad-file"]
    team.write("people/me/skills.json", "\ufeff{}\r\n")
    assert home.sync()["removed"] == 3


def test_broken_checkout_blocks_no_home_target(team, home):
    team.connect("claude")
    home.configure("host")
    home.skill("host/mine")
    team.write(".exobrain.json", '{"connected_scopes": [\n"../x"]}')
    assert ".exobrain.json:2:" in home.run("sync", code=1).stderr
    assert home.links(".claude/skills") == {"mine": "host/mine"}
    assert "notes.people__me" in team.links("claude")


def test_first_connect_to_a_broken_checkout_changes_nothing(team):
    team.write("people/me/skills.json", "{")
    before = snapshot(team.top)
    assert codes(team.connect("codex", code=1)) == ["bad-file"]
    assert snapshot(team.top) == before


def test_scope_that_cannot_be_read_is_held(team, home):
    team.connect("claude")
    (team / "people").chmod(0)
    assert home.sync(code=1, unprivileged=True)["changes"] == []


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("claude", ".claude"),
        ("claude", ".claude/skills"),
        ("claude", ".claude/skills-optional"),
        ("codex", ".agents"),
    ],
)
def test_symlinked_folder_is_never_written_through(team, home, agent, name):
    (home / "elsewhere").mkdir()
    home.link(team / name, home / "elsewhere")
    assert codes(team.connect(agent, code=1)) == ["shared-folder"]
    (team / name).unlink()
    team.connect(agent)
    if (team / name).exists():
        (team / name).rename(home / "earlier")
    home.link(team / name, home / "elsewhere")
    home.sync(code=None)
    team.run("disconnect")
    assert os.listdir(home / "elsewhere") == []


def test_checkouts_skills_never_reach_a_home_target(team, home):
    home.link(".claude/skills", team / ".claude/skills")
    assert "home target" in team.run("connect", "claude", code=1).stderr
    for workspace in (home / ".agents", team.top, team / "inside"):
        team.run("connect", "openclaw", code=1, env={"OPENCLAW_WORKSPACE": str(workspace)})


def test_symlinked_identity_is_never_written_through(team, home):
    target = home.write("other.json", "{}")
    home.link(team / ".exobrain.json", target)
    assert codes(team.connect("claude", code=1)) == ["conflict"]
    team.json("connect", "claude")
    assert target.read_text() == "{}"


def test_links_out_of_the_checkout_are_left_out(team, home):
    secret = home.write("secret/SKILL.md", "the secret")
    for name in ("people/me/CODEX.md", "tools/leak.md", "knowledge/leak/README.md"):
        home.link(team / name, secret)
    team.write("groups/web/skills.json", {"skills": [forced("leak")]})
    home.link(team / "groups/web/skills/leak", secret.parent)
    report = team.connect("codex", "--handle", "me", "--scope", "groups/web")
    assert codes(report) == ["outside-checkout"] * 4 + ["skill-left-out"]
    assert "secret" not in team.context("codex")
    assert "leak.groups__web" not in team.links("codex")


BEGIN, END = "<!-- BEGIN exobrain -->\n", "<!-- END exobrain -->\n"


@pytest.mark.parametrize(
    ("content", "line"),
    [(f"a\n{BEGIN}b\n", 2), (f"{END}{BEGIN}", 1), (f"{BEGIN}\n{BEGIN}{END}", 3), (f"{BEGIN}{END}" * 2, 3)],
)
@pytest.mark.parametrize("text", ["new\n", None])
def test_broken_block_names_its_line(home, content, line, text):
    with pytest.raises(SkilldError, match=f"USER.md:{line}: "):
        with_block(str(home / "USER.md"), content.encode(), BLOCKS["USER.md"], text)


def test_broken_block_stays(team, home):
    team.connect("openclaw")
    content = f"a\n{BEGIN}b\n"
    file = home.write(f"{WORKSPACE}/USER.md", content)
    team.declare("", forced("later"))
    assert "USER.md:2: " in home.run("sync", code=1).stderr
    assert "later" not in team.links("openclaw")
    team.run("disconnect", code=1)
    assert file.read_text() == content
    file.write_text("mended")
    team.run("disconnect")
    assert team.links("openclaw") == {}


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (job("first"), "is also at"),
        (job("b", schedule={"every": "1h", "at": "2040-01-01"}), "exactly one"),
        (job("b", schedule={"cron": "0 9 * * *"}), "`tz`"),
        (job("b", schedule={"every": "soon"}), "like 30s"),
        (job("b", schedule={"at": "noon"}), "like 2030"),
        (job("b", payload={"kind": "command", "argv": []}), "`argv`"),
        (job("b", delivery={"mode": "announce"}), "`channel`"),
    ],
)
def test_broken_job_names_its_line(home, bad, words):
    message = refusal(jobs_of, home, "crons.json", jobs_with(bad))
    assert message.startswith("~/team/crons.json:2: ")
    assert words in message


def jobs_with(second):
    return f'{{"jobs": [{json.dumps(job("first"))},\n{json.dumps(second)}]}}'


def test_broken_job_holds_back_all_jobs_and_the_rest_is_wired(team, openclaw):
    team.write("crons.json", jobs_with(job("b", schedule={"every": "soon"})))
    [problem] = team.connect("openclaw", code=1)["problems"]
    assert problem["message"].startswith("~/team/crons.json:2: ")
    assert "like 30s" in problem["message"]
    assert openclaw.calls("cron") == []
    assert "review" in team.links("openclaw")


def test_an_unclosed_block_in_gits_files_swallows_no_line_of_the_users(team):
    team.connect("claude")
    files = [team / ".git/info/exclude", team / ".git/hooks/post-merge"]
    for file in files:
        file.write_text(file.read_text().replace("# BEGIN skilld", "# BEGIN skilld\nmine=1\n# BEGIN skilld"))
    team.connect("codex")
    team.run("disconnect")
    assert all("mine=1" in file.read_text() for file in files)
