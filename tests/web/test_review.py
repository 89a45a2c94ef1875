"""`skilld slim review`, in a real Chromium."""

import json
import os
import shutil

import httpx
import pytest
from playwright.sync_api import expect

from skilld.slim.language import say, wording
from tests.support import stand_ins
from tests.support.browser import NARROW, assert_focus_is_visible, assert_usable, press, start_page
from tests.support.home import snapshot, wait_for
from tests.support.library_page import come_back
from tests.support.records import claude_session, decide

DESCRIPTIONS = {
    "pdf": "Use this skill whenever the user wants to merge PDF files. It can merge forms, and fill forms.",
    "deploy": "Use this skill whenever the user wants to ship files to a server. It watches the rollout.",
    "review": "Use this skill whenever the user wants a second opinion on files. It reads the diff.",
}


@pytest.fixture
def audited(home):
    """Three skills, of which `deploy` is used in the project `shop`, and the others have long been unused."""
    home.configure("lib managed = true", "team")
    for name, description in DESCRIPTIONS.items():
        skill = home.skill(f"team/{name}", description=description + " It is very good." * 12)
        os.utime(skill / "SKILL.md", (0, 0))
    (home / "src").mkdir()
    claude_session(home, "first", 90, "src/blog")
    for week in range(3):
        claude_session(home, f"week-{week}", 7 * week + 1, "src/shop", "deploy")
    home.sync()
    home.run("slim", "audit")
    return home


@pytest.fixture
def open_review(home, open_page):
    def open_review(*flags):
        server, address = start_page(home, "slim", "review", *flags)
        page = open_page(address)
        page.server = server
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        return page

    return open_review


def row(page, name):
    return page.get_by_role("article", name=name, exact=True)


def place(within, text):
    return within.get_by_role("radio", name=text)


def until_saved(page):
    expect(page.locator("#saved")).to_have_text("Everything is saved.")


def stored(home):
    return {each["name"]: each for each in home.json("slim", "review")["decisions"]}


def decisions(home):
    return {name: each["decision"] for name, each in stored(home).items()}


def status(home):
    return home.json("slim", "review")["reviewStatus"]


def open_bulk_dialog(page, text):
    page.get_by_role("button", name="Set ").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("radio", name=text).first.check()
    return dialog


def test_reason_to_stay_goes_once_the_skill_has_moved(audited, open_review):
    audited.run("enable", "deploy", "--on-demand")
    audited.run("slim", "audit")
    audited.run("enable", "deploy")
    page = open_review()
    expect(row(page, "deploy")).to_contain_text("It was moved after the audit.")
    expect(row(page, "deploy")).not_to_contain_text("It is on demand")


def test_row_explains_its_costs_its_place_and_its_suggestion(audited, open_review):
    skills = {each["name"]: each for each in audited.json("slim", "audit")["inventory"]["skills"]}
    deploy = skills["deploy"]
    page = open_review()
    for text in (
        f"~{deploy['currentStartupTokens']} tokens in every conversation",
        f"~{deploy['postCallTokens']} more only when it is used",
        "Now global",
        "Suggested: only in ~/src/shop. It was used in 3 of the last 12 weeks, always in one project.",
    ):
        expect(row(page, "deploy")).to_contain_text(text)
    expect(page.get_by_role("list", name="What the choices mean")).to_contain_text("ask you before they load")

    entries = {name: f"- {name}: {text}{' It is very good.' * 12}\n" for name, text in DESCRIPTIONS.items()}
    total = round(len("".join(entries.values())) / 3)
    bars = page.locator(".chart-note")
    expect(bars).to_have_text([str(total), str(total)])
    press(page, "Accept the suggestion for deploy")
    after = round(len(entries["pdf"] + entries["review"]) / 3)
    expect(bars).to_have_text([str(total), str(after)])
    expect(page.locator("#total")).to_contain_text(f"saves {round(100 - 100 * after / total)}%")
    expect(place(row(page, "deploy"), "Projects")).to_be_focused()


def test_accepting_the_suggestions_keeps_the_users_choices(audited, open_review):
    audited.run("slim", "review", "--set", "review=global")
    page = open_review()
    press(page, "Accept the suggestions…")
    expect(page.get_by_role("dialog")).to_contain_text("Accept 2 suggestions?")
    assert_usable(page)
    press(page.get_by_role("dialog"), "Accept")
    expect(page.locator("#outcome")).to_contain_text("2 skills were set.")
    press(page, "Complete review")
    expect(page.locator("#status")).to_have_text("Complete")
    expect(page.locator("#next-step")).to_contain_text("skilld slim plan")
    expect(page.locator("#next-step")).to_be_focused()
    actions = {step["name"]: step["decision"] for step in audited.json("slim", "plan")["steps"]}
    assert actions == {"pdf": "trigger", "deploy": "project", "review": "global"}


@pytest.mark.parametrize(
    ("text", "label", "typed", "key", "expected"),
    [
        ("Trigger shell", "Trigger words", "invoice, tax form", "triggerTerms", ["invoice", "tax form"]),
        ("Trigger shell", "Trigger words", "invoice", "triggerTerms", ["invoice"]),
        ("Projects", "Add a project", "blog", "projects", ["~/src/blog"]),
    ],
)
def test_what_is_typed_is_saved_when_the_page_closes(audited, open_review, text, label, typed, key, expected):
    page = open_review()
    place(row(page, "pdf"), text).check()
    until_saved(page)
    page.clock.install(time=0)
    page.clock.pause_at(3600)  # so that only the closing can save it, and not the pause after typing
    row(page, "pdf").get_by_label(label).fill("")
    page.keyboard.type(typed)
    page.close(run_before_unload=True)
    wait_for(lambda: stored(audited)["pdf"][key] == expected)


def test_field_keeps_its_text_while_it_is_saved(audited, open_review):
    page = open_review()
    place(row(page, "pdf"), "Trigger shell").check()
    words = row(page, "pdf").get_by_label("Trigger words")
    words.fill("invoice,tax, ")
    until_saved(page)
    expect(words).to_have_value("invoice,tax, ")
    assert stored(audited)["pdf"]["triggerTerms"] == ["invoice", "tax"]


def test_refused_choice_shows_in_its_row_and_keeps_the_review_a_draft(audited, open_review):
    page = open_review()
    pdf, deploy = row(page, "pdf"), row(page, "deploy")
    place(pdf, "Trigger shell").check()
    pdf.get_by_label("Trigger words").fill("invoice")
    deploy.get_by_label("Critical", exact=True).check()
    place(deploy, "Projects").check()
    press(page, "Complete review")
    expect(page.get_by_text("The review is still a draft")).to_be_visible()
    expect(pdf.get_by_role("alert")).to_contain_text("needs 2 to 5 trigger words")
    expect(deploy.get_by_role("alert")).to_contain_text("marked critical")
    expect(deploy).to_contain_text("No suggestion. You have marked it as critical.")
    assert status(audited) == "draft"
    press(page, "Show what needs you")
    expect(page.get_by_role("article")).to_have_count(2)
    assert_usable(page)

    pdf.get_by_label("Trigger words").fill("invoice, tax")
    deploy.get_by_label("may leave the global list").check()
    press(page, "Complete review")
    expect(page.locator("#status")).to_have_text("Complete")
    expect(page.get_by_role("alert")).to_have_count(0)
    audited.run("slim", "plan")


def test_choice_that_did_not_reach_the_server_shows_in_its_row(audited, open_review):
    page = open_review()
    page.route("**/api/save", lambda route: route.abort(), times=2)  # a connection that comes back
    place(row(page, "pdf"), "Global").check()
    expect(row(page, "pdf").get_by_role("alert")).to_contain_text("Not saved")
    press(page, "Complete review")
    expect(page.get_by_text("The review is still a draft")).to_be_visible()
    assert (status(audited), decisions(audited)["pdf"]) == ("draft", "undecided")
    press(page, "Try again")
    until_saved(page)
    assert decisions(audited)["pdf"] == "global"

    page.server.kill()
    page.server.wait()
    place(row(page, "review"), "Global").check()
    press(page, "Complete review")
    expect(row(page, "review").get_by_role("alert")).to_contain_text("skilld does not answer")
    expect(page.locator("#saved")).to_have_text("1 change is not saved.")
    expect(page.locator("#status")).to_have_text("Draft")


def add_project(page, project):
    row(page, "pdf").get_by_label("Add a project").fill(project)
    page.keyboard.press("Enter")


def note(page):
    row(page, "pdf").locator("summary").click()
    return row(page, "pdf").locator("textarea")


@pytest.mark.parametrize("shares_the_server", [True, False])
def test_older_tab_does_not_overwrite_the_projects_of_a_newer_one(
    audited, open_review, open_page, shares_the_server
):
    (audited / "src/wiki").mkdir()
    audited.run("slim", "review", "--set", "pdf=project:shop")
    older = open_review()
    newer = open_page(older.url) if shares_the_server else open_review()
    add_project(newer, "blog")
    wait_for(lambda: stored(audited)["pdf"]["projects"] == ["~/src/shop", "~/src/blog"])

    add_project(older, "~/src/wiki")
    expect(row(older, "pdf").get_by_role("alert")).to_contain_text(
        "Saved there: Projects (~/src/shop, ~/src/blog)"
    )
    assert stored(audited)["pdf"]["projects"] == ["~/src/shop", "~/src/blog"]
    assert_usable(older)
    press(older, "Keep that")
    add_project(older, "~/src/wiki")
    until_saved(older)
    assert stored(audited)["pdf"]["projects"] == ["~/src/shop", "~/src/blog", "~/src/wiki"]

    come_back(newer)
    expect(row(newer, "pdf").locator(".chip")).to_have_count(3)


def test_stale_note_stays_in_its_field_and_replaces_the_newer_one_only_on_request(
    audited, open_review, open_page
):
    older = open_review()
    note(open_page(older.url)).fill("Theirs.")
    wait_for(lambda: stored(audited)["pdf"]["notes"] == "Theirs.")
    field = note(older)
    for text in ("Mine.", "Mine, and more."):
        field.fill(text)
        expect(row(older, "pdf").get_by_role("alert")).to_contain_text("Saved there: “Theirs.”")
        expect(field).to_have_value(text)
    assert stored(audited)["pdf"]["notes"] == "Theirs."
    press(older, "Replace it with mine")
    until_saved(older)
    assert stored(audited)["pdf"]["notes"] == "Mine, and more."


def test_edit_whose_answer_was_lost_does_not_make_the_next_one_stale(audited, open_review):
    page = open_review()
    page.route("**/api/save", lambda route: (route.fetch(), route.abort()), times=1)
    place(row(page, "pdf"), "Projects").check()
    expect(row(page, "pdf")).to_contain_text("Not saved")
    add_project(page, "blog")
    until_saved(page)
    assert stored(audited)["pdf"]["projects"] == ["~/src/blog"]


def test_note_that_is_saved_after_a_restore_leaves_the_decision_open(audited, open_review):
    stand_ins.claude(audited)
    audited.run("slim", "apply", decide(audited, "--set", "pdf=trigger:tax,form"), "--yes")
    page = open_review()
    audited.run("slim", "restore", "pdf", "--global")
    note(page).fill("Needed after all.")
    wait_for(lambda: stored(audited)["pdf"]["notes"])
    audited.run("slim", "apply", decide(audited), "--yes")
    assert audited.links(audited.claude)["pdf"] == "team/pdf"
    page.reload()
    expect(row(page, "pdf")).to_contain_text("This skill was restored since you chose")
    expect(place(row(page, "pdf"), "Undecided")).to_be_checked()


def test_delete_warns_of_a_mark_that_was_just_made_as_the_page_says(audited, open_review, open_page):
    audited.run("adopt", "pdf", "--yes")
    audited.run("slim", "audit")
    page = open_review()
    expect(page.get_by_role("list", name="What the choices mean")).to_contain_text(
        "warns you before you delete"
    )
    row(page, "pdf").get_by_label("Critical").check()
    until_saved(page)
    page = open_page(f"{start_page(audited, 'ui')[1]}#skill/~/lib/pdf")
    press(page, "Delete: pdf at ~/lib/pdf")
    expect(page.get_by_role("dialog")).to_contain_text("You marked pdf as critical.")
    expect(page.get_by_role("button", name="Delete anyway")).to_be_visible()
    result = audited.run("delete", "pdf", "--yes")
    assert "You marked pdf as critical." in result.stdout + result.stderr


def test_review_of_skills_that_have_changed_cannot_be_completed(audited, open_review):
    page = open_review()
    audited.skill("team/late")
    press(page, "Complete review")
    expect(page.get_by_role("alert")).to_contain_text("The skills have changed since the audit.")
    assert status(audited) == "draft"
    audited.run("slim", "audit")
    place(row(page, "pdf"), "Global").check()
    expect(row(page, "pdf").get_by_role("alert")).to_contain_text("There is a newer audit.")


def test_bulk_change_asks_and_can_be_undone_after_a_reload(audited, open_review):
    audited.run("slim", "review", "--set", "pdf=trigger:tax,form", "--set", "deploy=project:shop")
    before = stored(audited)
    page = open_review()
    press(page, "Set all 3…")
    expect(page.get_by_role("dialog").get_by_role("button", name="Set ")).to_be_disabled()
    page.keyboard.press("Escape")
    assert stored(audited) == before

    dialog = open_bulk_dialog(page, "Erases the choice")
    dialog.get_by_label("Also replace the 2 choices").check()
    assert_usable(page)
    press(dialog, "Set 3 skills")
    expect(page.locator("#outcome")).to_be_focused()
    assert set(decisions(audited).values()) == {"undecided"}
    page.reload()
    expect(page.locator("#outcome")).to_be_visible()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")  # effects have run
    expect(page.locator("#outcome")).not_to_be_focused()
    press(page, "Undo")
    expect(page.locator("#outcome")).to_have_text("3 choices were taken back.")
    assert stored(audited) == before


def test_bulk_change_leaves_the_rows_that_were_just_decided(audited, open_review):
    page = open_review()
    page.get_by_label("Your choice", exact=True).select_option("undecided")
    place(row(page, "pdf"), "Trigger shell").check()
    place(row(page, "deploy"), "Global").check()
    dialog = open_bulk_dialog(page, "only in the projects")
    dialog.get_by_label("Add a project").fill("blog")
    press(dialog, "Set 1 skill")
    expect(page.locator("#outcome")).to_contain_text("1 skill was set.")
    assert decisions(audited) == {"pdf": "trigger", "deploy": "global", "review": "project"}


def test_bulk_change_sets_the_rest_and_names_what_it_could_not(home, open_review):
    home.configure("lib")
    for number in range(364):
        home.skill(f"lib/kit-{number}", description="Paints fences.")
    home.skill("lib/solo", description="Solo.")
    home.skill("lib/vital", description="Restores backups.")
    home.run("slim", "audit")
    home.run("slim", "review", "--critical", "vital")
    page = open_review()
    press(page, "Next")
    expect(page.get_by_role("navigation")).to_contain_text("41 to 80 of 366")
    press(open_bulk_dialog(page, "Trigger shell"), "Set 365 skills")
    outcome = page.locator("#outcome")
    expect(outcome).to_contain_text("364 skills were set.")
    expect(outcome).to_contain_text("Not set: solo. A trigger shell needs 2 to 5 trigger words.")
    expect(outcome).to_contain_text("Not set: vital. A critical skill is never changed in bulk.")
    assert [name for name, each in decisions(home).items() if each != "trigger"] == ["solo", "vital"]


def test_list_by_origin_sums_up_each_origin_and_sets_it_alone(audited, open_review):
    audited.write("team/zoo/.claude-plugin/plugin.json", json.dumps({"name": "zoo"}))
    for name in ("team/zoo/ape", "team/zoo/yak", "lib/kit-a", "lib/kit-b", "lib/kit-c"):
        audited.skill(name)
    audited.sync()
    skills = audited.json("slim", "audit")["inventory"]["skills"]
    tokens = sum(each["currentStartupTokens"] for each in skills if each["name"] in ("ape", "yak"))
    page = open_review()
    page.get_by_text("More filters").click()
    page.get_by_label("Order").select_option("origin")
    expect(page.locator(".origin b")).to_have_text(["kit-*", "zoo", "Unknown origin"])
    expect(page.locator(".origin + article h3")).to_have_text(["kit-a", "ape", "pdf"])
    zoo = page.get_by_role("group", name="zoo")
    expect(zoo).to_contain_text(f"2 skills, ~{tokens} tokens in every conversation")
    expect(row(page, "kit-a")).to_contain_text("kit-*, guessed from its name")
    assert_usable(page)
    press(zoo, "Set all 2…")
    place(page.get_by_role("dialog"), "Agents have the skill everywhere").check()
    press(page, "Set 2 skills")
    expect(page.locator("#outcome")).to_contain_text("2 skills were set.")
    assert {name for name, each in decisions(audited).items() if each == "global"} == {"ape", "yak"}


def test_arrow_keys_leave_the_users_words_and_projects(audited, open_review):
    audited.run("slim", "review", "--set", "pdf=project:blog")
    audited.run("slim", "review", "--set", "pdf=trigger:tax,invoice")
    page = open_review()
    place(row(page, "pdf"), "Trigger shell").focus()
    for key in ("ArrowLeft", "ArrowLeft", "ArrowRight"):
        page.keyboard.press(key)
        until_saved(page)
    assert stored(audited)["pdf"]["projects"] == ["~/src/blog"]
    page.keyboard.press("ArrowRight")
    until_saved(page)
    expect(row(page, "pdf").get_by_label("Trigger words")).to_have_value("tax, invoice")
    assert stored(audited)["pdf"]["triggerTerms"] == ["tax", "invoice"]


def test_suggested_words_tell_the_skill_from_the_others(audited, open_review):
    page = open_review()
    place(row(page, "pdf"), "Trigger shell").check()
    until_saved(page)
    assert stored(audited)["pdf"]["triggerTerms"] == ["pdf", "merge", "forms"]


def test_note_mark_and_earlier_choice_outlast_an_edit_a_move_and_an_adoption(audited, open_review):
    audited.skill(".claude/skills/handmade")
    audited.run("slim", "audit")
    page = open_review()
    names = ("pdf", "deploy", "handmade")
    for name in names:
        place(row(page, name), "Global").check()
        row(page, name).get_by_label("Critical").check()
        row(page, name).get_by_text("Note and details").click()
        row(page, name).get_by_label("Note").fill(f"Why I keep {name}.")
    until_saved(page)

    audited.skill("team/pdf", description="Edited.")
    (audited / "team/deploy").rename(audited / "lib/deploy")
    audited.run("adopt", "handmade", "--yes")
    audited.run("slim", "audit")
    page.reload()
    for name in names:
        expect(
            row(page, name).get_by_role("paragraph").filter(has_text=f"Why I keep {name}.")
        ).to_be_visible()
        expect(row(page, name).get_by_label("Critical")).to_be_checked()
        expect(place(row(page, name), "Undecided" if name == "pdf" else "Global")).to_be_checked()
    expect(row(page, "pdf")).to_contain_text("This skill has changed since you chose: Global.")
    press(page, "Choose that again")
    until_saved(page)
    assert (decisions(audited)["pdf"], stored(audited)["pdf"]["needsReview"]) == ("global", False)


def test_project_is_picked_by_name_or_path_and_a_deleted_one_is_caught(audited, open_review):
    for folder in ("shop", "notes"):  # in the server's working folder, where a relative path would lead
        (audited / folder).mkdir()
    page = open_review()
    pdf = row(page, "pdf")
    place(pdf, "Projects").check()
    for typed in ("shop", "notes"):
        pdf.get_by_label("Add a project").fill(typed)
        page.keyboard.press("Enter")
    expect(pdf.get_by_role("alert")).to_contain_text("No known project is called notes.")
    expect(pdf.locator(".chip.bad")).to_contain_text(["notes"])
    press(pdf, "Remove notes")
    page.keyboard.type("~/notes\n")
    press(page, "Complete review")
    expect(page.locator("#status")).to_have_text("Complete")
    assert stored(audited)["pdf"]["projects"] == ["~/src/shop", "~/notes"]

    shutil.rmtree(audited / "notes")
    assert "~/notes is not a folder" in audited.run("slim", "plan", code=1).stderr
    page.reload()
    expect(pdf.get_by_role("alert")).to_contain_text("~/notes is not a folder")
    expect(page.locator("#status")).to_have_text("Draft")


def test_chinese_words_are_accepted_and_the_language_is_kept(audited, open_review):
    words = wording("zh")
    page = open_review("--lang", "zh")
    pdf = row(page, "pdf")
    place(pdf, words["place.trigger"]).check()
    pdf.get_by_label(words["row.words"]).fill("文档")
    expect(pdf.get_by_role("alert")).to_contain_text(words["refusal.word-count"])
    pdf.get_by_label(words["row.words"]).fill("文档、合同")
    press(page, words["summary.finish"])
    expect(page.locator("#status")).to_have_text(words["summary.complete"])
    assert_usable(page)
    audited.run("slim", "apply", audited.json("slim", "plan")["id"], "--yes")
    shell = (audited.claude / "pdf/SKILL.md").read_text()
    assert say("zh", "shell.description", summary="", triggers="文档, 合同") in shell


def test_receipt_is_a_summary_and_the_page_shows_that_all_is_applied(audited, open_review):
    stand_ins.claude(audited)
    for number in range(8):
        os.utime(audited.skill(f"lib/tool{number}", description="Paints fences. " * 20) / "SKILL.md", (0, 0))
    audited.sync()
    audited.run("slim", "audit")
    page = open_review()
    press(page, "Accept the suggestions…")
    press(page.get_by_role("dialog"), "Accept")
    press(page, "Complete review")
    expect(page.locator("#status")).to_have_text("Complete")
    plan = audited.json("slim", "plan")["id"]
    expect(page.locator("#next-step code")).to_have_text(f"skilld slim apply {plan}")
    audited.run("slim", "apply", plan, "--yes")
    receipt = page.locator("#receipt")
    receipt.get_by_text("The last apply").click()
    expect(receipt.get_by_role("term")).to_have_text(["Projects 1", "Trigger shell 10"])
    for text in ("11 done", "deploy", "pdf, review", "and 4 more", "tokens before", "skilld slim restore"):
        expect(receipt).to_contain_text(text, use_inner_text=True)
    for text in ("planId", "tool7"):
        expect(receipt).not_to_contain_text(text, use_inner_text=True)
    receipt.get_by_text("and 4 more").click()
    expect(receipt).to_contain_text("tool7", use_inner_text=True)
    expect(row(page, "pdf")).to_contain_text("Now behind a shell")
    expect(row(page, "deploy")).to_contain_text("Now in ~/src/shop")
    expect(page.locator("#next-step")).to_contain_text("There is nothing to apply.")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    assert_usable(page)


def test_apply_is_called_stopped_only_once_its_process_is_gone(audited, open_review):
    plan = decide(audited, "--set", "deploy=project:shop")
    (saved,) = (folder / "verification_receipt.json" for folder in audited.path.glob(f"**/plans/{plan}"))
    # This stand-in for Claude holds the apply up after its first batch.
    sleep = shutil.which("sleep")
    agent = audited.program("claude", f'while [ -e {saved} ] && [ -e "$0" ]; do {sleep} 0.05; done')
    page = open_review()
    applying = audited.start("slim", "apply", plan, "--yes")
    receipt = page.locator("#receipt")
    expect(receipt).to_contain_text("Still running")
    expect(receipt).not_to_contain_text("It was stopped")
    second = audited.json("slim", "apply", plan, "--yes", code=1)
    assert [problem["code"] for problem in second["problems"]] == ["lock-busy"]

    applying.kill()
    agent.unlink()
    expect(receipt.get_by_text(f"Run skilld slim apply {plan} again.")).to_be_visible()
    expect(receipt).not_to_contain_text("Still running")
    audited.run("slim", "apply", plan, "--yes")
    expect(receipt).not_to_contain_text("It was stopped")


@pytest.mark.parametrize(
    ("lang", "texts"),
    [
        ("en", ["Rolled back", "Claude Code did not load pdf", "change your choice for pdf"]),
        ("zh", ["已回滚", "Claude Code 没有加载 pdf", "更改对 pdf 的选择"]),
    ],
)
def test_rolled_back_receipt_is_open_and_says_why_once(audited, open_review, lang, texts):
    stand_ins.claude(audited)
    places = ("--set", "pdf=trigger:REFUSE,form", "--set", "deploy=project:shop")
    audited.run("slim", "apply", decide(audited, *places), "--yes", code=1)
    page = open_review("--lang", lang)
    failure = page.get_by_role("group", name=texts[0], exact=True)
    for text in texts:
        expect(failure).to_contain_text(text, use_inner_text=True)
    expect(failure.get_by_role("definition")).to_have_text(["deploy", "pdf"])
    expect(page.locator("#receipt code")).to_have_text(["skilld slim plan"])
    expect(row(page, "pdf")).to_contain_text(say(lang, "row.now.global"))
    assert_usable(page)


def install_plugin(home, enabled):
    plugin = home.skill(".claude/plugins/cache/shop/tools/1/skills/tool").parents[1]
    installed = {"plugins": {"tools@shop": [{"installPath": str(plugin)}]}}
    home.write(".claude/plugins/installed_plugins.json", json.dumps(installed))
    home.write(".claude/settings.json", json.dumps({"enabledPlugins": {"tools@shop": enabled}}))


def test_plugin_that_was_switched_since_the_audit_shows_its_present_state(audited, open_review):
    install_plugin(audited, enabled=True)
    decide(audited, "--plugin", "claude:tools@shop=off")
    page = open_review()
    expect(page.locator("#next-step")).to_contain_text("skilld slim apply")
    after = page.locator(".chart-note").last.inner_text()
    expect(page.locator(".chart-note").first).not_to_have_text(after)
    install_plugin(audited, enabled=False)
    page.reload()
    expect(page.get_by_role("region", name="Plugins")).to_contain_text("Now off")
    expect(page.locator(".chart-note")).to_have_text([after, after])
    expect(row(page, "tool").get_by_role("listitem").first).to_have_text("0 tokens in every conversation")
    expect(page.locator("#next-step")).to_contain_text("There is nothing to apply.")


@pytest.mark.parametrize("size", [NARROW, {"width": 1100, "height": 500}], ids=["narrow", "low"])
def test_focus_stays_visible_in_both_directions_also_under_the_connection_bar(audited, open_review, size):
    audited.run("slim", "review", "--set", "pdf=trigger:tax,form", "--set", "deploy=project:shop")
    page = open_review()
    page.set_viewport_size(size)
    page.route("**/api/save", lambda route: route.abort())
    place(row(page, "review"), "Global").check()
    expect(page.locator(".connection")).to_be_visible()
    page.get_by_role("link", name="Download JSON").focus()
    assert_focus_is_visible(page)
    row(page, "review").get_by_role("button", name="Try again").focus()
    assert_focus_is_visible(page, key="Shift+Tab")


def test_page_works_by_keyboard_shows_text_as_text_and_changes_no_skill(audited, open_review):
    audited.skill("team/odd", description='"<img src=x onerror=alert(1)>"')
    audited.skill(".codex/skills/.system/built-in")
    install_plugin(audited, enabled=True)
    audited.run("slim", "audit")
    before = snapshot(audited / ".claude"), snapshot(audited / "team")
    page = open_review()
    assert_focus_is_visible(page)
    assert_usable(page)
    expect(row(page, "odd")).to_contain_text("<img src=x")
    expect(page.locator(".list-head")).to_contain_text("2 of them are read-only")

    page.get_by_label("Show", exact=True).select_option("read-only")
    expect(page.get_by_role("article")).to_contain_text(["comes with the agent", "plugin claude:tools@shop"])
    expect(page.get_by_role("article").get_by_role("radio")).to_have_count(0)
    page.get_by_role("searchbox").fill("nothing like this")
    press(page, "Clear the filters")
    place(page.get_by_role("radiogroup", name="claude:tools@shop"), "Off").check()
    expect(page.locator("#total")).to_contain_text("saves")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download JSON").click()
    assert json.loads(download.value.path().read_text())["plugins"] == {"claude:tools@shop": "off"}
    assert (snapshot(audited / ".claude"), snapshot(audited / "team")) == before


def test_empty_audit_says_what_to_do(home, open_review):
    home.configure("lib")
    home.run("slim", "audit")
    page = open_review()
    expect(page.get_by_text("The audit found no skills")).to_be_visible()
    assert_usable(page)


@pytest.fixture
def save(audited):
    """Return a function that posts a change of `pdf` to the page's server."""
    _, address = start_page(audited, "slim", "review")
    audit = httpx.get(f"{address}api/audit").json()
    assert {"lang", "words", "inventory", "review", "receipt"} <= set(audit)
    target = {"audit": audit["inventory"]["auditId"], "id": stored(audited)["pdf"]["skillId"]}
    return lambda route="save", **change: httpx.post(f"{address}api/{route}", json={**target, **change})


def test_server_only_saves_decisions(save):
    assert [save(route).status_code for route in ("propose", "confirm", "switch")] == [404] * 3


def test_edit_that_arrives_after_a_later_one_is_dropped(audited, save):
    save(kind="notes", text="The whole note.", stamp="page 002")
    save(kind="notes", text="The wh", stamp="page 001")
    assert stored(audited)["pdf"]["notes"] == "The whole note."
    save(kind="notes", text="From another tab.", stamp="other 001")
    assert stored(audited)["pdf"]["notes"] == "From another tab."


def test_on_demand_is_a_choice_that_the_page_shows_once_it_is_applied(audited, open_review):
    page = open_review()
    place(row(page, "pdf"), "On demand").check()
    expect(row(page, "pdf").locator(".effect.good")).to_be_visible()
    until_saved(page)
    assert_usable(page)
    audited.run("slim", "apply", decide(audited), "--yes")
    assert "pdf" not in audited.links(audited.claude)
    audited.run("slim", "audit")
    expect(row(open_review(), "pdf")).to_contain_text("Now on demand")
