"""The components that both pages share, and the checks that both pages must pass."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_focus_is_visible, assert_usable, press, start_page

# A page with one of each component.
GALLERY = """
import { StackedBars } from "./shared/chart.js";
import * as controls from "./shared/controls.js";
import { confirm } from "./shared/dialog.js";
import { html, render } from "./shared/preact.js";
import { Toast, toast } from "./shared/toast.js";

const { Badge, Button, Checkbox, Empty, Field, Notice, Select, Table } = controls;
const tones = ["good", "warn", "bad", "info"];
const series = [{ key: "a", label: "Kept", colour: "green" }, { key: "b", label: "Cut", colour: "amber" }];
const rows = [{ label: "Now", values: { a: 1000, b: 3000 } }, { label: "After", values: { a: 1000 } }];
const body = html`<${Field} label="Reason" />`;
const erase = async () => toast(`Answer: ${await confirm({ title: "Erase?", body, yes: "Yes" })}`);
render(html`<main class="page stack">
  <h1>Gallery</h1>
  <div class="row">
    <${Button} kind="danger" onClick=${erase}>Erase<//><${Button} kind="primary">Save<//>
    ${tones.map((tone) => html`<${Badge} tone=${tone}>${tone}<//>`)}<${Badge}>plain<//>
  </div>
  <${Field} label="Name" hint="A hint." error="An error." />
  <${Select} label="Root" options=${[["", "Any"]]} /><${Checkbox} label="Critical" />
  <div><div class="segments" role="radiogroup" aria-label="Place">
    <label><input type="radio" name="place" checked />Here</label>
    <label><input type="radio" name="place" />There</label>
  </div></div>
  ${tones.map((tone) => html`<${Notice} tone=${tone} title="Title">Text<//>`)}
  <${Empty} title="Nothing">Add something.<//>
  <${Table} label="Wide"><tbody><tr><td>${"wide".repeat(40)}</td></tr></tbody><//>
  <${StackedBars} label="Tokens" series=${series} rows=${rows} />
  <${Toast} />
</main>`, document.body);
"""
PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Gallery</title>
<link rel="stylesheet" href="shared/base.css"><link rel="stylesheet" href="shared/components.css">
<script type="module" src="gallery.js"></script>"""


@pytest.fixture
def page(open_page, synced):
    address = start_page(synced, "ui")[1]
    page = open_page(f"{address}static/icon.svg")
    page.route("**/gallery.html", lambda route: route.fulfill(body=PAGE, content_type="text/html"))
    page.route("**/gallery.js", lambda route: route.fulfill(body=GALLERY, content_type="text/javascript"))
    page.goto(f"{address}static/gallery.html")
    expect(page.get_by_role("heading")).to_have_text("Gallery")
    return page


def test_the_components_are_usable(page):
    assert_usable(page)
    assert_focus_is_visible(page)
    expect(page.get_by_role("list", name="Tokens")).to_contain_text("Now4,000Kept 1,000Cut 3,000After1,000")
    press(page, "Erase")
    page.get_by_label("Reason").fill("Its label is its own, and not that of a field on the page.")
    assert_usable(page)
    page.keyboard.press("Escape")
    expect(page.get_by_role("status")).to_contain_text("Answer: false")
    expect(page.get_by_role("button", name="Erase")).to_be_focused()
    press(page, "Erase")
    press(page, "Yes")
    expect(page.get_by_role("status")).to_contain_text("Answer: true")
    expect(page.get_by_role("button", name="Erase")).to_be_focused()
    press(page, "Close")
    expect(page.get_by_role("status")).to_be_empty()


def test_the_checks_of_a_view_can_fail(page):
    for check, fault, complaint in (
        (assert_focus_is_visible, ":focus-visible { outline: none }", "'outlined': False"),
        (assert_usable, "h1 { width: 500px }", "<h1>"),
        (assert_usable, "h1 { color: #ddd }", "color-contrast"),
    ):
        page.emulate_media(color_scheme="light")
        page.add_style_tag(content=fault)
        with pytest.raises(AssertionError, match=complaint):
            check(page)
