"""A command that gives a skill a name which is taken says so before it asks."""

import pytest

from tests.support.home import skill_text


@pytest.mark.parametrize(
    "command", ["add notes --file new.md", "install src/notes", "edit old --file new.md"]
)
def test_a_hand_made_folder_of_that_name_is_named(library, command):
    library.skill(library.managed / "old")
    library.skill("src/notes")
    library.write("new.md", skill_text("notes"))
    assert "name clash" not in library.run(*command.split(), code=1).stdout
    library.skill(".claude/skills/notes", description="By hand.")
    result = library.run(*command.split(), code=1)
    assert "name clash: ~/.claude/skills/notes has that name" in result.stdout
    assert "not-confirmed" in result.stderr


@pytest.mark.parametrize("command", ["restore notes", "install"])
def test_a_skill_that_comes_back_names_the_one_that_it_displaces(library, command):
    library.run("install", library.skill("src/notes"), "--yes")
    (library.managed / "notes").rename(library / "away")
    library.sync()  # so that the history does not take the other for this one, moved
    library.skill("host/notes", description="Another.")
    assert "name clash: ~/host/notes is called notes too" in library.run(*command.split(), code=1).stdout
