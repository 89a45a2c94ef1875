import sys

import pytest

from tests.soak.world import World
from tests.support.forking import preload
from tests.support.home import need


@pytest.fixture(autouse=True)
def _linux():
    need(sys.platform == "linux", "Linux")
    preload()


@pytest.fixture
def world(home, request):
    return World(home, request.node.name)
