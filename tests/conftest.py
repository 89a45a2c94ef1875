import os
import shutil
from unittest import mock

import pytest

from tests.support.home import REPOSITORY, Home
from tests.support.market import running_market
from tests.support.prepared import PreparedHomes


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    """The soak and every test in the browser are slow, with no marker of their own."""
    for item in items:
        if "browser" in item.fixturenames or item.path.parent == REPOSITORY / "tests/soak":
            item.add_marker("slow")


@pytest.hookimpl(optionalhook=True)  # some tests run pytest again, without xdist
def pytest_xdist_auto_num_workers():
    """More workers than cores, as a test often waits for the disk or for another process."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(scope="module")
def prepared_homes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared").resolve()
    yield PreparedHomes(folder)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def empty_home(request, tmp_path):
    """A quick test with a `prepared` fixture borrows its folder. Every other test has its own."""
    if "prepared_homes" not in request.fixturenames or request.node.get_closest_marker("slow"):
        yield Home(tmp_path.resolve())
    else:
        with request.getfixturevalue("prepared_homes").lend(tmp_path / "top") as home:
            yield home


@pytest.fixture
def home(empty_home):
    """Also this process's home, so that no test can reach the real one."""
    home = empty_home
    kept = {name: value for name, value in os.environ.items() if name in ("CI", "PATH") or "PYTEST" in name}
    with mock.patch.dict(os.environ, {**home.env, **kept}, clear=True):
        yield home
    home.close()


@pytest.fixture
def library(home):
    """Two roots, with `deploy` in both."""
    home.configure("host", "team")
    for skill in ("host/deploy", "team/deploy", "team/review"):
        home.skill(skill)
    return home


@pytest.fixture
def synced(library):
    library.sync()
    return library


@pytest.fixture
def market():
    with running_market() as market:
        yield market
