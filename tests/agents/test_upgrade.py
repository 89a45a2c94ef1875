"""An agent whose folders were corrected keeps every skill that it had."""

import pytest

from tests.support.home import codes


@pytest.mark.parametrize("filters", ["", '[skills.deploy]\nskip_agents = ["codex"]'])
def test_antigravitys_cli_keeps_its_links_when_the_newer_folder_is_served(home, filters):
    home.skill("lib/deploy")
    home.configure("lib", agents=["antigravity"], more=filters)
    home.sync()
    assert not (home / ".gemini/config").exists()
    home.write(".gemini/config/mcp_config.json", "{}")
    for agents in (["antigravity"], ["antigravity", "antigravity-ide"]):
        home.configure("lib", agents=agents, more=filters)
        assert codes(home.sync()) == []
        assert list(home.links(".gemini/antigravity-cli/skills")) == ["deploy"]
        assert (home / ".gemini/config/skills/deploy/SKILL.md").is_file()


@pytest.mark.parametrize(
    ("root", "targets", "in_private_folder"),
    [
        ("other", "", []),
        ("other", '[[targets]]\npath = "~/.agents/skills"\nexclude = ["dep*"]', ["deploy"]),
        (".agents shared = true", "", ["deploy"]),
    ],
)
def test_private_folder_is_filled_only_if_the_common_one_lacks_skills(home, root, targets, in_private_folder):
    home.skill("lib/deploy")
    home.configure("lib", root, agents=["roo"], more=targets)
    home.sync(code=None)
    assert list(home.links(".roo/skills")) == in_private_folder
    assert list(home.links(home.common)) == ([] if in_private_folder else ["deploy"])
