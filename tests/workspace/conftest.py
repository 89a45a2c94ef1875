import pytest

from tests.support.prepared import prepared
from tests.support.team import FakeOpenClaw, Team


@pytest.fixture
def openclaw(home):
    return FakeOpenClaw(home)


@prepared
def team(home, openclaw):
    return Team(home)
