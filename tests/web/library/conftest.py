import pytest

from tests.support.browser import start_page


@pytest.fixture
def visit(open_page, home):
    """Return a function that starts `skilld ui` in the test's home, and opens one of its views."""
    return lambda view="": open_page(f"{start_page(home, 'ui')[1]}#{view}")
