"""The editor: drafts, a file that changes meanwhile, and names that are taken."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_usable, press, start_page
from tests.support.home import skill_text, wait_for
from tests.support.library_page import MARKUP, agree, card, come_back, go_to, problem, toast, undo

TEXT = skill_text("review") + "\nOne.\n\nTwo.\n"


@pytest.fixture
def file(synced):
    return synced.write("team/review/SKILL.md", TEXT)


def box(page):
    return page.get_by_label("SKILL.md", exact=True)


def test_add_edit_delete_and_undo(visit, synced):
    file = synced.managed / "notes/SKILL.md"
    page = visit("add")
    page.get_by_label("Name").fill("notes")
    press(page, "Review the change")
    expect(page.get_by_role("alert")).to_contain_text("it has no description")
    box(page).fill(skill_text("notes", MARKUP))
    press(page, "Review the change")
    expect(page.get_by_role("dialog")).to_be_visible()
    assert not file.exists()
    agree(page, f"+description: {MARKUP}", "Add", "Added notes.")

    file.write_bytes(skill_text("notes").replace("\n", "\r\n").encode())
    page.get_by_role("link", name="Edit", exact=True).click()
    box(page).fill(skill_text("notes", "Better."))
    press(page, "Review the change")
    agree(page, "+description: Better.", "Save", "Saved notes.")
    assert file.read_bytes() == skill_text("notes", "Better.").replace("\n", "\r\n").encode()

    press(page, "Delete: notes")
    press(page, "Cancel")
    assert file.exists()
    press(page, "Delete: notes")
    agree(page, "to the trash", "Delete", "Deleted notes.")
    expect(card(page, "review")).to_be_visible()
    assert not file.exists()
    undo(page, "delete notes")
    assert (synced.claude / "notes/SKILL.md").exists()


def test_a_draft_outlasts_a_reload_and_the_server(open_page, synced, file):
    server, address = start_page(synced, "ui")
    page = open_page(f"{address}#edit/~/team/review")
    page.route("**/keep-draft", lambda route: route.abort())  # so the reload comes before the server has it
    box(page).fill(f"{TEXT}Mine.")
    page.reload()
    expect(box(page)).to_have_value(f"{TEXT}Mine.")
    page.unroute("**/keep-draft")
    with page.expect_response("**/keep-draft"):
        box(page).fill(f"{TEXT}Mine, and more.")
    wait_for(lambda: "and more" in (synced.state / "page-drafts.json").read_text())
    server.kill()

    page = open_page(start_page(synced, "ui")[1])
    page.get_by_role("link", name="Go on with it").click()
    expect(box(page)).to_have_value(f"{TEXT}Mine, and more.")
    press(page, "Throw away the draft")
    press(page, "Throw it away")
    page.get_by_role("link", name="Edit", exact=True).click()
    expect(box(page)).to_have_value(TEXT)
    assert file.read_text() == TEXT


def type_draft(page, text):
    with page.expect_response(lambda response: text.splitlines()[-1] in (response.request.post_data or "")):
        box(page).fill(text)


@pytest.fixture(params=["one server", "two servers"])
def two_tabs(request, visit, open_page, synced):
    def open_both(view):
        first = visit(view)
        return first, open_page(first.url) if request.param == "one server" else visit(view)

    return open_both


def test_new_skills_in_two_tabs_are_both_kept(two_tabs, visit, synced):
    tabs = dict(zip(("one", "two"), two_tabs("add"), strict=True))
    for name, page in tabs.items():
        page.get_by_label("Name").fill(name)
        type_draft(page, f"{skill_text(name)}Body of {name}.")
    tabs["one"].reload()
    expect(tabs["one"].get_by_label("Name")).to_have_value("one")
    press(tabs["two"], "Review the change")
    agree(tabs["two"], "+Body of two.", "Add", "Added two.")
    expect(tabs["two"].get_by_role("link", name="Edit", exact=True)).to_be_visible()
    tabs["one"].close()

    page = visit("add")
    expect(page.get_by_label("Name")).to_have_value("")
    go_to(page, "Overview")
    expect(problem(page, "draft")).to_contain_text(["Your draft of the new skill one is not saved yet."])
    page.get_by_role("link", name="Go on with it").click()
    expect(box(page)).to_have_value(f"{skill_text('one')}Body of one.")
    press(page, "Review the change")
    agree(page, "+Body of one.", "Add", "Added one.")
    wait_for(lambda: json.loads((synced.state / "page-drafts.json").read_text())["drafts"] == {})


def test_edits_of_one_skill_in_two_tabs_are_both_kept_and_can_be_merged(two_tabs, visit, file):
    first, second = two_tabs("edit/~/team/review")
    type_draft(first, TEXT.replace("The body.", "My body.") + "\n\nLast.")
    type_draft(second, TEXT.replace("One.", "Theirs."))
    first.close()
    press(second, "Review the change")
    agree(second, "+Theirs.", "Save", "Saved review.")

    second.get_by_role("link", name="Edit your draft").click()
    press(second, "Merge it into my draft")
    expect(box(second)).to_have_value(file.read_text().replace("The body.", "My body.") + "\n\nLast.")


def test_two_tabs_that_go_on_from_one_draft_are_both_kept(visit, open_page, synced, file):
    first = visit("edit/~/team/review")
    type_draft(first, f"{TEXT}Begun.")
    second = open_page(first.url.partition("#")[0])
    second.get_by_role("link", name="Go on with it").click()
    expect(box(second)).to_have_value(f"{TEXT}Begun.")
    type_draft(first, f"{TEXT}Ended here.")
    type_draft(second, f"{TEXT}Ended there.")
    for page, ending in (first, "Ended here."), (second, "Ended there."):
        page.reload()
        expect(box(page)).to_have_value(TEXT + ending)
    type_draft(second, f"{TEXT}Ended at last.")
    go_to(second, "Overview")
    come_back(second)
    expect(problem(second, "draft")).to_have_count(2)


def test_a_draft_in_the_released_form_can_be_gone_on_with(visit, synced):
    draft = {"name": "old", "text": skill_text("old"), "base": "", "digest": ""}
    drafts = synced.write(
        synced.state / "page-drafts.json", json.dumps({"version": 1, "drafts": {"add": draft}})
    )
    page = visit()
    page.get_by_role("link", name="Go on with it").click()
    press(page, "Review the change")
    agree(page, "+name: old", "Add", "Added old.")
    wait_for(lambda: json.loads(drafts.read_text())["drafts"] == {})


def test_a_change_on_disk_is_shown_and_merged(visit, file):
    page = visit("edit/~/team/review")
    box(page).fill(TEXT.replace("The body.", "My body."))
    file.write_text(TEXT.replace("Two.", "Theirs."))
    press(page, "Review the change")
    expect(page.locator(".notice .added")).to_have_text("+Theirs.")
    assert_usable(page)
    press(page, "Merge it into my draft")
    merged = TEXT.replace("The body.", "My body.").replace("Two.", "Theirs.")
    expect(box(page)).to_have_value(merged)
    press(page, "Review the change")
    agree(page, "+My body.", "Save", "Saved review.")
    assert file.read_text() == merged


def test_after_a_change_on_disk_a_merge_by_hand_can_be_saved(visit, file):
    page = visit("edit/~/team/review")
    box(page).fill(TEXT.replace("Two.", "Mine."))
    file.write_text(TEXT.replace("Two.", "Theirs."))
    come_back(page)
    press(page, "Merge it into my draft")
    expect(toast(page)).to_contain_text("You both changed the same lines.")
    press(page, "Review the change")
    expect(page.get_by_role("alert")).to_contain_text("still has a conflict marker")

    file.write_text(TEXT.replace("Two.", "Theirs again."))
    box(page).fill(TEXT.replace("Two.", "Mine, and theirs again."))
    come_back(page)
    press(page, "Keep my text")
    press(page, "Review the change")
    agree(page, "-Theirs again.", "Save", "Saved review.")
    assert file.read_text() == TEXT.replace("Two.", "Mine, and theirs again.")


def test_a_name_that_is_taken_gets_a_warning_before_the_yes(visit, synced):
    for name in ("notes", "skilld"):
        synced.skill(f".claude/skills/{name}")
    page = visit("add")
    page.get_by_label("Name").fill("notes")
    box(page).fill(skill_text("notes"))
    press(page, "Review the change")
    warning = "Claude Code will keep that one, and will not get this"
    agree(page, f"{warning} notes.", "Add anyway", "Claude Code does not get your skill notes.")

    page.get_by_role("link", name="Edit", exact=True).click()
    box(page).fill(skill_text("review"))
    press(page, "Review the change")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("~/team/review is called review too. The agents will lose that one")
    assert_usable(page)
    press(dialog, "Cancel")

    page.goto(page.url.partition("#")[0] + "#edit/~/team/review")
    expect(box(page)).to_have_value(skill_text("review"))
    box(page).fill(skill_text("deploy"))
    press(page, "Review the change")
    expect(dialog).to_contain_text("~/host/deploy is called deploy too. The agents will keep that one")
    press(dialog, "Cancel")

    go_to(page, "Install")
    page.get_by_label("Source").fill("bundled")
    press(page, "List its skills")
    press(page, "Install: skilld")
    expect(dialog).to_contain_text(f"{warning} skilld.")
    assert not (synced.managed / "skilld").exists()


def test_any_text_file_is_edited_with_a_draft_of_its_own(visit, synced, file):
    script = synced.write("team/review/scripts/go.sh", "echo one\n")
    script.chmod(0o755)
    synced.write("team/review/logo.png", b"\x89PNG\0")
    page = visit("skill/~/team/review?tab=files&file=logo.png")
    expect(page.get_by_text("This file is not text")).to_be_visible()
    expect(page.get_by_role("link", name="Edit this file")).to_have_count(0)
    page.get_by_role("link", name="All files").click()
    page.get_by_role("link", name="scripts/go.sh").click()
    page.get_by_role("link", name="Edit this file").click()
    with page.expect_response("**/keep-draft"):
        page.get_by_label("scripts/go.sh", exact=True).fill("echo two\n")
    assert_usable(page)
    go_to(page, "Overview")
    page.get_by_role("link", name="Go on with it").click()
    press(page, "Review the change")
    agree(page, "+echo two", "Save", "Saved review.")
    expect(page.locator("pre.numbered")).to_have_text("echo two")
    assert (script.read_text(), script.stat().st_mode & 0o777, file.read_text()) == (
        "echo two\n",
        0o755,
        TEXT,
    )
