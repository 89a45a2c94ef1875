"""A history whose structure is sound, and that holds one value which skilld cannot have written."""

import pytest

from tests.support.home import codes, skill_text
from tests.support.prepared import prepared
from tests.support.versions import sql, versions


@prepared
def file(home):
    """The SKILL.md of a skill that has three versions."""
    home.configure("host")
    for number in (1, 2, 3):
        folder = home.skill("host/notes", description=f"Version {number}.")
        home.run("sync")
    return folder / "SKILL.md"


@pytest.mark.parametrize(
    "change",
    [
        "versions SET at = 1e30",
        "versions SET ended = 'x'",
        "versions SET busy = '['",
        "versions SET origin = '[1]'",
        "versions SET path = CAST('~/host/a' || char(0) AS BLOB)",
        """versions SET gains = '[["hook", "a", "b", 1, "c", [], null]]'""",
        "entries SET mode = 1e18",
        "entries SET name = CAST('../' || name AS BLOB)",
    ],
)
def test_wrong_value_counts_as_damage_and_costs_only_its_version(home, file, change):
    sql(home, f"UPDATE {change} WHERE {'id' if change.startswith('versions') else 'version'} = 2")
    assert codes(home.json("history", code=1)) == ["history-damaged"]
    assert [each["id"] for each in versions(home)] == ["3", "1"]
    home.run("restore", "notes", "1", "--yes")
    assert file.read_text() == skill_text("notes", "Version 1.")
