"""`slim review` with flags, and what a review keeps from one audit to the next."""

import hashlib
import json
import shutil

import pytest

from skilld.base.paths import locate
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from skilld.slim.bulk import choose_for_many, undo_bulk_change
from skilld.slim.choices import Choice
from skilld.slim.decisions import reviewing
from tests.support.home import snapshot
from tests.support.prepared import prepared
from tests.support.records import claude_session, decide

DECISIONS_FILE = ".local/share/skilld/slim/profiles/default/decisions.json"


@prepared
def audited(home):
    home.configure("lib managed = true", "team")
    for name in ("pdf", "deploy"):
        home.skill(f"team/{name}")
    for project in ("work/shop", "work/blog", "play/blog"):
        (home / project).mkdir(parents=True)
        claude_session(home, project.replace("/", "-"), 1, project)
    home.sync()
    home.run("slim", "audit")
    return home


def review(home, *flags):
    return {row["name"]: row for row in home.json("slim", "review", *flags)["decisions"]}


def editing():
    return reviewing(load_inputs(Store(locate())), "default")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("shop", ["~/work/shop"]),
        ("./shop", ["~/shop"]),
        ("play/blog", ["~/play/blog"]),
        ("a、b", ["~/a、b"]),
        ("Shop、~/play/blog, ~/work/shop/", ["~/work/shop", "~/play/blog"]),
    ],
)
def test_project_is_given_by_name_or_by_path(audited, typed, expected):
    for folder in ("shop", "a、b"):
        (audited / folder).mkdir()
    assert review(audited, "--set", f"pdf=project:{typed}")["pdf"]["projects"] == expected


@pytest.mark.parametrize(
    ("typed", "message"),
    [("blog", "~/play/blog, ~/work/blog"), ("shpo", "No known project"), ("", "No project has been chosen")],
)
def test_name_that_fits_no_single_project_is_refused(audited, typed, message):
    assert message in audited.run("slim", "review", "--set", f"pdf=project:{typed}", code=1).stderr


def test_deleted_project_stops_the_review_the_plan_and_the_apply(audited):
    plan_id = decide(audited, "--set", "pdf=project:shop", "--set", "deploy=project:shop")
    shutil.rmtree(audited / "work/shop")
    before = snapshot(audited.claude)
    for stage in (("review", "--complete"), ("plan",), ("apply", plan_id, "--yes")):
        refusal = audited.run("slim", *stage, code=1).stderr
        assert all(text in refusal for text in ("~/work/shop is not a folder", "pdf", "deploy"))
    assert snapshot(audited.claude) == before


def test_missing_project_of_a_skill_that_stays_holds_up_nothing(audited):
    audited.run("slim", "apply", decide(audited, "--set", "pdf=project:shop"), "--yes")
    shutil.rmtree(audited / "work/shop")
    audited.run("slim", "apply", decide(audited, "--set", "deploy=trigger:ship,release"), "--yes")
    assert "shells" in audited.links(audited.claude)["deploy"]


def test_review_of_changed_skills_cannot_be_completed(audited):
    audited.skill("team/late")
    assert "changed since the audit" in audited.run("slim", "review", "--complete", code=1).stderr


def test_skill_that_was_disabled_for_a_while_keeps_what_was_saved(audited):
    review(audited, "--critical", "pdf", "--set", "pdf=global")
    audited.run("disable", "pdf")
    audited.run("slim", "audit")
    assert list(review(audited, "--complete")) == ["deploy"]
    audited.run("enable", "pdf")
    audited.run("slim", "audit")
    pdf = review(audited)["pdf"]
    assert (pdf["decision"], pdf["rareCritical"]) == ("global", True)


def test_adopted_copies_pool_their_notes(audited):
    for folder in (".claude", ".agents"):
        audited.skill(f"{folder}/skills/twin")
    audited.run("slim", "audit")
    with editing() as open_review:
        for number, row in enumerate(open_review.copies(open_review.id_of("twin"))):
            open_review.set_notes(row.id, f"Note {number}.")
    audited.run("adopt", "twin", "--yes")
    audited.run("slim", "audit")
    assert review(audited)["twin"]["notes"] == "Note 0.\nNote 1."


def test_earlier_choice_stays_through_audits_until_a_new_one_is_made(audited):
    review(audited, "--set", "pdf=trigger:tax、form")
    for description in ("Changed.", "Changed again."):
        audited.skill("team/pdf", description=description)
        audited.run("slim", "audit")
        earlier = review(audited, "--complete")["pdf"]["earlierChoice"]
        assert (earlier["cause"], earlier["triggerTerms"]) == ("changed", ["tax", "form"])
    assert review(audited, "--set", "pdf=global")["pdf"]["earlierChoice"] is None


def test_decisions_in_the_released_format_keep_their_digest_and_follow_a_move(audited):
    review(audited, "--critical", "pdf", "--set", "pdf=global", "--complete")
    content = json.loads((audited / DECISIONS_FILE).read_text())
    del content["absentSkills"]
    for row in content["decisions"]:
        for key in ("name", "lastProjects", "lastTriggerTerms", "earlierChoice", "restoredAt"):
            del row[key]
    released_file = json.dumps(content)
    del content["savedAt"]
    audited.write(DECISIONS_FILE, released_file)
    with editing() as open_review:
        released_digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
        assert open_review.digest() == released_digest

    audited.write(DECISIONS_FILE, released_file)
    (audited / "team/pdf").rename(audited / "lib/pdf")
    audited.run("slim", "audit")
    pdf = review(audited)["pdf"]
    assert (pdf["decision"], pdf["rareCritical"]) == ("global", True)


def test_undo_of_a_bulk_change_keeps_what_was_done_since(audited):
    with editing() as open_review:
        choose_for_many(open_review, list(open_review.rows), "global", projects=(), keep_decided=True)
        open_review.choose(open_review.id_of("pdf"), Choice("trigger", triggers=("tax", "form")))
        open_review.set_notes(open_review.id_of("deploy"), "Written later.")
        assert (undo_bulk_change(open_review).chosen, undo_bulk_change(open_review).chosen) == (1, 0)
    rows = review(audited)
    assert (rows["pdf"]["decision"], rows["deploy"]["decision"]) == ("trigger", "undecided")
    assert rows["deploy"]["notes"] == "Written later."


@pytest.mark.parametrize(
    ("file", "rows", "key", "stage"),
    [
        ("audits/*/inventory.json", "skills", "hosts", "plan"),
        ("profiles/*/decisions.json", "decisions", "notes", "plan"),
        ("plans/*/operation-plan.json", "steps", "projects", "apply"),
        ("plans/*/verification_receipt.json", "notVerified", "projects", "recheck"),
    ],
)
def test_document_with_a_value_of_the_wrong_type_is_called_damaged(audited, file, rows, key, stage):
    apply = ("apply", decide(audited, "--set", "pdf=project:shop"), "--yes")
    audited.run("slim", *apply)
    path = max(audited.data.glob(f"slim/{file}"))
    content = json.loads(path.read_text())
    content[rows][0][key] = 7
    path.write_text(json.dumps(content))
    refusal = audited.run("slim", *(apply if stage == "apply" else [stage]), code=1).stderr
    assert f"{path.name} is damaged." in refusal
