import pytest

from tests.support.team import FakeOpenClaw, Team


@pytest.fixture
def openclaw(home):
    return FakeOpenClaw(home)


@pytest.fixture
def team(home, openclaw):
    return Team(home)
