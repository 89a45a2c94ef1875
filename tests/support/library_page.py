"""Steps that the tests of the library page have in common."""

from playwright.sync_api import expect

from tests.support.browser import press

MARKUP = "<img src=x onerror=alert(1)>"


def go_to(page, view):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()


def open_tab(page, name):
    page.get_by_role("navigation", name="About this skill").get_by_role("link", name=name).click()


def toast(page):
    return page.locator("#toast")


def card(page, text):
    """The card of a skill, by its name or its place."""
    return page.locator(".skill-card").filter(has=page.get_by_text(text, exact=True))


def card_names(page):
    return page.locator(".skill-card h2")


def problem(page, code):
    return page.locator(".need").filter(has=page.get_by_text(code, exact=True))


def agree(page, shows, yes, says):
    """Check what the dialog shows, agree to it, and wait for the page to say what it has done."""
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(shows)
    press(dialog, yes)
    expect(toast(page)).to_contain_text(says)


def undo(page, what):
    press(page, f"Undo {what}")
    agree(page, f"Undo `{what}`", "Undo", f"Took back “{what}”.")


def come_back(page):
    """Do what the browser does when the user returns from another window."""
    page.evaluate("dispatchEvent(new Event('focus'))")
