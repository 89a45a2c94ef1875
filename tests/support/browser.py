"""Checks that hold for every view of both pages. The `open_page` fixture is in tests/web/conftest.py.

page = open_page(start_page(home, "ui")[1])
press(page, "Add a skill")
assert_usable(page)  # axe-core in light and dark, and the fit at 380 px
assert_focus_is_visible(page)  # at each stop of the Tab key
"""

import functools
import subprocess

from axe_playwright_python.sync_playwright import Axe

NARROW = {"width": 380, "height": 740}

# Lists what sticks out of the window, apart from what lies in a box that scrolls sideways by design.
_STICKING_OUT = """() => [...document.body.querySelectorAll("*")]
    .filter((node) => node.checkVisibility() && !node.parentElement.closest(".table, .unseen"))
    .filter((node) => node.getBoundingClientRect().right > innerWidth + 1)
    .map((node) => node.outerHTML.slice(0, 120))"""

# Describes the focused element, and whether it has an outline and can be seen where it is.
_FOCUS = """() => {
    const node = document.activeElement;
    if (node === document.body) return null;
    const style = getComputedStyle(node);
    const box = node.getClientRects()[0];
    const middle = (start, end, most) => (Math.max(start, 0) + Math.min(end, most)) / 2;
    const onTop = box && document.elementFromPoint(
        middle(box.left, box.right, innerWidth), middle(box.top, box.bottom, innerHeight));
    return {
        markup: node.outerHTML.slice(0, 120),
        outlined: style.outlineStyle !== "none" && parseFloat(style.outlineWidth) > 0,
        uncovered: node.contains(onTop),
    };
}"""


def start_page(home, *command):
    """Start a command that serves a page, and return its process and the page's address."""
    process = home.start(*command, stdout=subprocess.PIPE, text=True)
    address = process.stdout.readline().strip()
    assert address.startswith("http://127.0.0.1:"), address
    return process, address


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


@functools.cache
def _axe():
    return Axe()


def axe_violations(page, rules=None):
    """Run axe-core's default rules, or only those that are named."""
    options = {"resultTypes": ["violations"], **({"runOnly": rules} if rules else {})}
    if not page.evaluate("'axe' in window"):
        page.evaluate(_axe().axe_script)
    violations = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    return [
        f"{violation['id']}: {node['html'][:160]}: {node['failureSummary']}"
        for violation in violations
        for node in violation["nodes"]
    ]


def _assert_none(faults):
    assert not faults, "\n".join(map(str, faults))


def assert_usable(page):
    """What is shown now passes axe-core in light and in dark, and fits a window of 380 px."""
    size = page.viewport_size
    _assert_none(axe_violations(page))
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(NARROW)
    _assert_none(axe_violations(page, ["color-contrast", "scrollable-region-focusable", "target-size"]))
    _assert_none(page.evaluate(_STICKING_OUT))
    assert page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"]
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(size)


def assert_focus_is_visible(page, most_stops=40, key="Tab"):
    """Press Tab until the focus leaves the page. Each stop has an outline, and nothing covers it."""
    stops = []
    for _ in range(most_stops):
        page.keyboard.press(key)
        if focus := page.evaluate(_FOCUS):
            stops.append(focus)
        elif stops:
            break
    assert stops
    _assert_none([stop for stop in stops if not (stop["outlined"] and stop["uncovered"])])
