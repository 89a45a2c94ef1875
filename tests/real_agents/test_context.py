"""`check context` and lint's budgets against the real agent CLIs."""

import json
import re

import psutil
import pytest

from tests.support.home import snapshot

pytestmark = pytest.mark.agents

MEASURED = ("claude", "codex", "gemini", "opencode", "copilot", "qwen", "pi", "openclaw")
PATIENT = '[discovery]\ntimeout = "5m"\n'
SENTENCE = 'Use it when a "report" needs <charts> & tables, or when the user asks for one. '
FROM_PI = "../../.agents/skills"
OFF_IN_OPENCLAW = {"skills": {"entries": {"off": {"enabled": False}}}}


def describe(number, sentences=3):
    return json.dumps(f"Skill {number}.\n{SENTENCE * sentences}".strip())


def fill(home, count, sentences=3):
    for number in range(count):
        home.skill(f"lib/reporting-skill-{number:03}", description=describe(number, sentences))
    home.sync("--no-check")


def measure(home, **options):
    (report,) = home.json("check", "context", code=None, **options)["agents"]
    assert report["reason"] is None
    return report


def kinds(report):
    return {skill["shown"] for skill in report["skills"]}


def over_budget(home):
    return [note for note in home.json("check", "lint")["findings"] if note["rule"] == "over-budget"]


def test_codex_keeps_its_manual_skill_from_the_model(home):
    home.configure("lib", agents=["codex"], more=PATIENT)
    home.skill("lib/manual")
    home.write("lib/manual/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    fill(home, 1)
    report = measure(home)
    assert (report["status"], kinds(report)) == ("ok", {"name", "absent"})


@pytest.mark.parametrize("agent", MEASURED)
def test_small_library_reaches_the_model(home, agent):
    home.configure("lib", agents=[agent], more=PATIENT)
    home.write(
        "lib/manual/SKILL.md",
        "---\nname: manual\ndescription: By hand.\ndisable-model-invocation: true\n---\n",
    )
    fill(home, 3)
    before = snapshot(home.path)
    report = measure(home)
    shown = {skill["name"]: skill["shown"] for skill in report["skills"]}
    manual = {"codex": "name", "gemini": "full", "opencode": "full"}.get(agent, "absent")
    assert shown.pop("manual") == manual
    assert list(shown.values()) == ["name" if agent == "codex" else "full"] * 3
    assert (report["status"], over_budget(home)) == ("ok", [])
    changed = {path for path, entry in snapshot(home.path).items() if before.get(path) != entry}
    assert all(path.startswith((".local/state/skilld", ".cache")) for path in changed)
    homes = ((each.info["environ"] or {}).get("HOME", "") for each in psutil.process_iter(["environ"]))
    assert not any(each.startswith(str(home.top / "tmp")) for each in homes)


@pytest.mark.parametrize(
    ("agent", "expected"),
    {
        "claude": {"full", "name"},
        "codex": {"name", "absent"},
        "gemini": {"full"},
        "opencode": {"full"},
        "copilot": {"full", "name", "absent"},
        "qwen": {"cut"},
        "pi": {"full"},
        "openclaw": {"name", "absent"},
    }.items(),
)
def test_large_library_loses_what_the_agent_is_known_to_drop(home, agent, expected):
    home.configure("lib", agents=[agent], more=PATIENT)
    fill(home, 400)
    report = measure(home)
    assert kinds(report) == expected
    assert report["status"] == ("failed" if "absent" in expected else "ok")
    assert bool(report["advice"]) == bool(over_budget(home)) == (expected != {"full"})


@pytest.mark.parametrize("agent", ["claude", "codex", "copilot", "qwen", "openclaw"])
def test_lint_finds_the_budget_to_within_a_tenth(home, agent):
    """Lint's figures give how many skills just fit. A tenth fewer all fit, and a tenth more do not."""
    # OpenClaw writes `~` for the home, which only a real run can do. Outside the home, both count the same.
    (home.top / "outside").mkdir()
    home.link("lib", home.top / "outside")
    home.configure("lib", agents=[agent], more=PATIENT)

    def estimate(count):
        fill(home, count, sentences=1)
        figures = re.search(r"about ([\d,]+) characters, and past ([\d,]+)", over_budget(home)[0]["message"])
        return [int(figure.replace(",", "")) for figure in figures.groups()]

    (length, limit), (longer, _) = estimate(400), estimate(410)
    fitting = 400 - (length - limit) / ((longer - length) / 10)

    def losses(count):
        home.run("enable", "*")
        home.run("disable", *(f"reporting-skill-{number:03}" for number in range(count, 410)))
        return kinds(measure(home)) - {"name" if agent == "codex" else "full"}

    assert not losses(int(fitting * 0.9) + 1)
    assert losses(int(fitting * 1.1))


@pytest.mark.parametrize(
    ("agent", "file", "settings", "variables"),
    [
        ("claude", ".claude/settings.json", '{"skillListingBudgetFraction": 0.05}', {}),
        (
            "codex",
            ".codex/config.toml",
            "[skills]\nmax_context_tokens = 10000\n[features]\nomit_skill_descriptions = false",
            {},
        ),
        ("copilot", ".copilot/settings.json", "{}", {"SKILL_CHAR_BUDGET": "100000"}),
        ("openclaw", ".openclaw/openclaw.json", "{skills: {limits: {maxSkillsPromptChars: 90000}}}", {}),
    ],
)
def test_advised_setting_brings_every_skill_to_the_model(home, agent, file, settings, variables):
    home.configure("lib", agents=[agent], more=PATIENT)
    fill(home, 50 if agent == "openclaw" else 110)
    home.write(file, settings)
    home.env.update(variables)
    assert (kinds(measure(home)), over_budget(home)) == ({"full"}, [])


def test_claude_gets_the_chosen_model_and_keeps_the_skill_that_is_used(home):
    home.configure("lib", agents=["claude"], more=PATIENT)
    fill(home, 30)
    assert kinds(measure(home)) == {"full"}
    home.write(".claude/settings.json", '{"model": "claude-haiku-4-5"}')
    report = measure(home)
    assert report["model"].startswith("claude-haiku-4-5")
    assert over_budget(home)
    assert report["skills"][-1]["shown"] == "name"
    usage = {report["skills"][-1]["name"]: {"usageCount": 9, "lastUsedAt": int(psutil.boot_time() * 1000)}}
    home.write(".claude.json", json.dumps({"skillUsage": usage}))
    assert measure(home)["skills"][-1]["shown"] == "full"


@pytest.mark.parametrize("agent", ["claude", "codex", "pi"])
def test_unusual_names_and_descriptions_are_recognised(home, agent):
    home.configure("lib", agents=[agent], more=PATIENT)
    home.write(".codex/config.toml", "[features]\nomit_skill_descriptions = false")
    home.write("lib/colon/SKILL.md", '---\nname: "team:colon"\ndescription: Has a colon.\n---\n')
    home.skill("lib/no-letters", description="\N{PARTY POPPER}")
    home.run("sync", "--no-check", code=None)
    assert [skill["shown"] for skill in measure(home)["skills"]] == ["full", "full"]


@pytest.mark.parametrize(
    ("agent", "file", "settings"),
    [
        ("codex", ".codex/config.toml", "[skills]\ninclude_instructions = false"),
        ("codex", ".codex/config.toml", '[[skills.config]]\npath = "~/lib/off/SKILL.md"\nenabled = false'),
        ("gemini", ".gemini/settings.json", '{"skills": {"enabled": false}}'),
        ("qwen", ".qwen/settings.json", '{"skills": {"defaultDisabled": ["off"]}}'),
        ("pi", ".pi/agent/settings.json", '{"skills": ["-../../.agents/skills/off/SKILL.md"]}'),
    ],
)
def test_skill_that_the_agents_settings_keep_out_is_absent_and_does_not_fail(home, agent, file, settings):
    home.configure("lib", agents=[agent], more=PATIENT)
    home.skill("lib/off")
    home.write(file, settings)
    home.sync("--no-check")
    report = measure(home)
    assert (report["status"], kinds(report)) == ("ok", {"absent"})


@pytest.mark.parametrize(
    ("agent", "settings"),
    [
        ("openclaw", {"agents": {"defaults": {"skills": [" kept ", "off", "*"]}}, **OFF_IN_OPENCLAW}),
        ("qwen", {"skills": {"defaultDisabled": [" OFF", "other", "kept", "k*"], "enabled": ["kept"]}}),
        ("qwen", {"skills": {"disabled": ["off", "Other", "*"], "enabled": ["off"]}}),
        ("pi", {"skills": ["!o*", "!skills/*", "-kept", "-skills/kept", f"-{FROM_PI}/kept/"]}),
        ("pi", {"skills": ["!**/off", f"-{FROM_PI}/other/SKILL.md", "-../../lib/kept", "!../../.agents/*"]}),
        ("pi", {"skills": [f"-{FROM_PI}/off", f"+{FROM_PI}/off", f"+{FROM_PI}/kept", f"!{FROM_PI}/**"]}),
    ],
)
def test_discovery_proves_only_the_skills_that_the_agents_settings_let_through(home, agent, settings):
    home.configure("lib", agents=[agent], more=PATIENT)
    for name in ("kept", "off", "other"):
        home.skill(f"lib/{name}")
    file = {"openclaw": ".openclaw/openclaw.json", "pi": ".pi/agent/settings.json"}
    home.write(file.get(agent, f".{agent}/settings.json"), json.dumps(settings))
    home.sync("--no-check")
    measured = measure(home)
    absent = sorted(skill["name"] for skill in measured["skills"] if skill["shown"] == "absent")
    [probed] = home.json("check", "discovery")["agents"]
    assert sorted(skill["name"] for skill in probed["switched_off"]) == absent == ["off", "other"]
    assert (probed["seen"], measured["status"]) == (1, "ok")


@pytest.mark.parametrize(("agent", "count"), [("claude", 54), ("codex", 33)])
def test_lint_counts_chinese_as_the_agent_does(home, agent, count):
    """About `count` of these skills fit, which is far fewer than their characters suggest."""
    home.configure("lib", agents=[agent], more=PATIENT)
    home.write(".codex/config.toml", "[features]\nomit_skill_descriptions = false")
    for total, fits in ((int(count * 0.9), True), (int(count * 1.1), False)):
        for number in range(total):
            home.skill(f"lib/report-{number:03}", description="\u56fe\u8868" * 100)
        home.sync("--no-check")
        assert (kinds(measure(home)) == {"full"}, not over_budget(home)) == (fits, fits)


def test_claude_adds_when_to_use_as_lint_assumes(home):
    home.configure("lib", agents=["claude"], more=PATIENT)
    lengths = []
    for key in ("other", "when_to_use"):
        home.write("lib/a/SKILL.md", f"---\nname: a\ndescription: Does a thing.\n{key}: On Mondays.\n---\n")
        home.sync("--no-check")
        lengths.append(measure(home)["characters"])
    assert lengths[1] - lengths[0] == len(" - On Mondays.")
