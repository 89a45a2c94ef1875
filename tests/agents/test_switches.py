"""Which skills an agent's own settings switch off. tests/real_agents/test_context.py asks the agents."""

import json

import pytest

from skilld.agents import registry
from skilld.agents.model import Folders, SwitchList


def switched_off(agent, folders):
    switches = SwitchList(registry()[agent], folders)
    deciding = {name: switches.deciding([name], f"/lib/{name}") for name in "ab"}
    return [name for name, switch in deciding.items() if switch and switch.state == "off"]


@pytest.mark.parametrize(
    ("settings", "off"),
    [
        ("{}", []),
        ("{agents: {defaults: {skills: [' a']}}}", ["b"]),
        ("{agents: {defaults: {skills: []}}}", ["a", "b"]),
        ("{agents: {defaults: {skills: ['*']}}}", ["a", "b"]),
        ("{agents: {defaults: {skills: []}, entries: {main: {skills: ['b']}}}}", ["a"]),
    ],
)
def test_openclaws_list_of_allowed_skills_keeps_the_others_out(tmp_path, settings, off):
    (tmp_path / "openclaw.json").write_text(settings)
    assert switched_off("openclaw", Folders.at(str(tmp_path))) == off


@pytest.mark.parametrize(
    ("entries", "off"),
    [
        (["-{home}/skills/a"], ["a"]),
        (["-/lib/a", "-a", "-skills/a/"], []),
        (["+./skills/a/SKILL.md", "!*"], ["b"]),
        (["-skills/a", "+skills/a"], ["a"]),
    ],
)
def test_pi_compares_the_path_in_its_own_folders_as_text(tmp_path, entries, off):
    for name in "ab":
        (tmp_path / "skills" / name).mkdir(parents=True)
    entries = [entry.format(home=tmp_path) for entry in entries]
    (tmp_path / "settings.json").write_text(json.dumps({"skills": entries}))
    assert switched_off("pi", Folders.at(str(tmp_path))) == off


def test_pis_switches_do_not_change_with_its_links(tmp_path):
    """Otherwise `slim apply`, which moves links, would report that the agent's settings have changed."""
    (tmp_path / "settings.json").write_text('{"skills": ["!a*"]}')
    (tmp_path / "skills/a").mkdir(parents=True)
    switches = registry()["pi"].switches(Folders.at(str(tmp_path)))
    assert [(switch.skill, switch.state) for switch in switches] == [("!a*", "off")]
