import pytest

from tests.support.suggesting import fill_library


@pytest.fixture
def skills(home):
    return fill_library(home)


@pytest.fixture
def hooked(skills):
    skills.run("suggest", "--on", "--agent", "claude", "--agent", "codex", "--yes")
    return skills
