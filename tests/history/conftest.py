import pytest

from tests.support.versions import rich_skill


@pytest.fixture
def notes(home):
    """The folder of a recorded skill, in a root that is not the managed one."""
    home.configure("host")
    folder = rich_skill(home, "host/notes")
    home.sync()
    return folder
