"""From the audit to a deletion, with each gate refusing on the way."""

import json
import shutil

import pytest

from skilld.base.paths import locate
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from skilld.slim.decisions import KEPT_VERSIONS, reviewing
from tests.support import stand_ins
from tests.support.home import codes, counts, snapshot, wait_for
from tests.support.prepared import prepared
from tests.support.records import claude_session, days_later, decide

SECRET = "hunter2-zorvath"
SHELL = ".local/share/skilld/generated/shells/pdf"
PLACES = ("--set", "pdf=trigger:pdf,form", "--set", "deploy=project:~/shop")
DELETE = ("delete", "pdf", "--confirm", "pdf")


@prepared
def slim(home):
    home.configure("lib managed = true", "team")
    home.skill("lib/pdf", description="Fills in forms. " + "It does much more. " * 20)
    home.skill("team/deploy")
    home.skill("team/review")
    home.commit("shop")
    stand_ins.claude(home)
    home.sync()
    home.first_roots, home.first_links = roots_of(home), home.links(home.claude)
    return home


def roots_of(home):
    return [snapshot(home / root) for root in ("lib", "team")]


@prepared
def with_secret(slim):
    server = {"db": {"command": SECRET, "env": {"KEY": SECRET}, "url": f"https://{SECRET}"}}
    slim.write(".claude.json", json.dumps({"mcpServers": server, "apiKey": SECRET}))
    slim.write(".claude/settings.json", json.dumps({"env": {"TOKEN": SECRET}}))
    claude_session(slim, "before", 5, "shop", "pdf", SECRET, said=f"<command-name>/{SECRET}</command-name>")
    result = slim.run("slim", "usage")
    slim.said = [result.stdout + result.stderr]


@pytest.fixture
def run(slim, with_secret):
    """Runs a stage in a home that holds a secret. Nothing that is printed or stored may contain it."""

    def run(*arguments, code=0, **options):
        result = slim.run("slim", *arguments, code=code, **options)
        slim.said.append(result.stdout + result.stderr)
        return slim.said[-1]

    yield run
    stored = [snapshot(slim / folder) for folder in (".local", ".cache", ".config")]
    assert SECRET not in repr([slim.said, stored])


@prepared
def draft(run):
    run("audit")
    run("review", "--critical", "deploy", "--confirm", "deploy", *PLACES)


@prepared
def plan(slim, run, draft):
    run("review", "--complete")
    return slim.json("slim", "plan")


def test_review_needs_an_audit_that_was_written(run):
    assert "claude:db" in run("audit", "--no-write")
    assert "no audit" in run("review", "--complete", code=1)


def test_review_refuses_a_place_that_cannot_work(slim, run):
    run("audit")
    assert "2 to 5" in run("review", "--set", "pdf=trigger:one", code=1)
    assert "no project" in run("review", "--set", "deploy=project:~", code=1)
    assert "one that exists" in run("review", "--set", "deploy=project:~/nowhere", code=1)
    assert (roots_of(slim), slim.links(slim.claude)) == (slim.first_roots, slim.first_links)


def test_review_takes_the_suggested_words_or_the_last_ones(slim, run):
    [pdf] = [each for each in slim.json("slim", "audit")["inventory"]["skills"] if each["name"] == "pdf"]
    assert f"pdf=trigger:{','.join(pdf['triggerTerms'])}\n" in run("review", "--set", "pdf=trigger")
    run("review", "--set", "pdf=trigger:scan,form", "--set", "pdf=global")
    assert "pdf=trigger:scan,form\n" in run("review", "--set", "pdf=trigger")


def test_moving_a_critical_skill_needs_confirmation(run):
    run("audit")
    assert "critical" in run("review", "--critical", "deploy", *PLACES, code=1)
    run("review", "--critical", "deploy", "--confirm", "deploy", *PLACES)


def test_plan_needs_a_complete_review_of_an_unchanged_library(slim, run, draft):
    assert "draft" in run("plan", code=1)
    run("review", "--complete")
    slim.skill("team/late")
    assert "changed since the audit" in run("plan", code=1)
    shutil.rmtree(slim / "team/late")
    run("plan")


def test_plan_names_its_risks_and_its_steps(slim, plan):
    assert plan["risks"][0].startswith("deploy is critical")
    assert "Archive behind a trigger shell" in (slim / plan["folder"] / "OPERATION_PLAN.md").read_text()


def test_apply_needs_the_plans_id_a_yes_and_an_unchanged_library(slim, run, plan):
    assert "no plan" in run("apply", "0123", "--yes", code=1)
    assert "Link it only in ~/shop" in run("apply", plan["id"], code=1)
    slim.skill("team/late")
    run("apply", plan["id"], "--yes", code=1)
    shutil.rmtree(slim / "team/late")
    assert (roots_of(slim), slim.links(slim.claude)) == (slim.first_roots, slim.first_links)
    run("apply", plan["id"], "--yes")


def test_apply_moves_links_once_and_changes_no_root(slim, run, plan):
    assert "2 done, 0 rolled back, 0 not verified" in run("apply", plan["id"], "--yes")
    run("apply", plan["id"], "--yes", code=1)
    assert roots_of(slim) == slim.first_roots
    assert slim.links(slim.claude) == slim.links(slim.common) == {"pdf": SHELL, "review": "team/review"}
    assert slim.links("shop/.claude/skills") == slim.links("shop/.agents/skills") == {"deploy": "team/deploy"}
    assert slim.git("shop", "status", "--porcelain").stdout == ""
    assert (counts(slim.sync()), run("recheck")) == ((0, 0, 0), "Nothing has drifted.\n")


def test_shell_holds_the_triggers_and_the_way_back(slim, run, plan):
    run("apply", plan["id"], "--yes")
    shell = (slim.claude / "pdf/SKILL.md").read_text()
    assert all(
        words in shell
        for words in (
            "Fills in forms.",
            "pdf, form",
            "~/lib/pdf/SKILL.md",
            "slim restore pdf",
            "without a yes",
        )
    )
    assert "much more" not in shell


@prepared
def later(slim, run, plan):
    """The plan is applied. Returns the options for a command that runs 61 days after that."""
    run("apply", plan["id"], "--yes")
    claude_session(slim, "meanwhile", -30, "shop")
    return {"env": days_later(slim, 61)}


def test_delete_is_for_the_managed_root_and_after_sixty_days(run, later):
    assert "(it is in ~/team)" in run("delete", "deploy", "--confirm", "deploy", code=1, **later)
    assert "60 days since archiving" in run(*DELETE, code=1)


def test_delete_needs_evidence_of_no_call_and_a_confirmation(slim, run, later):
    assert "needs: evidence that it was not used (no agent's records" in run(*DELETE, code=1, **later)
    claude_session(slim, "after", -60, "shop", "pdf")
    assert "it has been called since" in run(*DELETE, code=1, **later)
    claude_session(slim, "after", -60, "shop")
    assert "needs: --confirm pdf." in run("delete", "pdf", code=1, **later)


def test_delete_needs_a_complete_backup(slim, run, plan, later):
    claude_session(slim, "after", -60, "shop")
    extra = slim.write("lib/pdf/extra.md", "Not in the backup.")
    assert "needs: a successful test of restoring it" in run(*DELETE, code=1, **later)
    extra.unlink()
    (slim / plan["backup"]).rename(slim / "away")
    assert "needs: a readable backup" in run(*DELETE, code=1, **later)
    (slim / "away").rename(plan["backup"])
    run(*DELETE, **later)


def test_delete_refuses_a_skill_that_any_profile_calls_critical(slim, run, later):
    claude_session(slim, "after", -60, "shop")
    run("review", "--profile", "careful", "--critical", "pdf")
    assert "needs: a skill that is not critical." in run(*DELETE, code=1, **later)
    shutil.rmtree(slim.data / "slim/profiles/careful")
    run(*DELETE, **later)


def test_delete_removes_the_skill_and_its_shell_and_can_be_undone(slim, run, later):
    claude_session(slim, "after", -60, "shop")
    assert "skilld undo" in run(*DELETE, **later)
    assert not any(path.exists() for path in (slim / "lib/pdf", slim / SHELL))
    slim.run("undo", "--yes")
    assert (slim.links(slim.claude)["pdf"], run("recheck")) == (SHELL, "Nothing has drifted.\n")


def test_undo_takes_back_a_restore_and_then_the_apply_with_its_adoption(slim):
    slim.run("install", "bundled", "--yes")
    handmade = snapshot(slim.skill(".claude/skills/handmade"))
    links = slim.links(slim.claude)
    plan_id = decide(slim, *PLACES, "--set", "handmade=trigger:hand,made")
    shown = slim.json("slim", "apply", plan_id, code=1)["plan"]
    assert codes(slim.json("slim", "apply", plan_id, "--yes", "--expect", "other", code=1)) == [
        "plan-changed"
    ]
    slim.run("slim", "apply", plan_id, "--yes", "--expect", shown["id"])
    slim.run("slim", "restore", "pdf", "--global")

    assert "Undo `slim restore pdf`" in slim.run("undo", "--yes").stdout
    assert slim.links(slim.claude)["pdf"] == SHELL
    assert f"Undo `slim apply {plan_id}:" in slim.run("undo", "--yes").stdout
    assert (slim.links(slim.claude), snapshot(slim.claude / "handmade")) == (links, handmade)
    assert slim.run("slim", "recheck").stdout == "Nothing has drifted.\n"
    assert "Undo `install skilld`" in slim.run("undo", code=1).stdout


@prepared
def identifier(slim):
    """The id of a plan for `PLACES`."""
    return decide(slim, *PLACES)


@prepared
def applied(slim, identifier):
    slim.run("slim", "apply", identifier, "--yes")
    return slim


def test_restore_is_for_this_project_unless_global(applied):
    exclude = applied / "shop/.git/info/exclude"
    (applied / "shop/src").mkdir()
    assert "add --global" in applied.run("slim", "restore", "pdf", code=1).stderr
    applied.run("slim", "restore", "pdf", cwd=applied / "shop/src")
    assert (applied.links("shop/.claude/skills")["pdf"], list(applied.links(applied.claude))) == (
        "lib/pdf",
        ["review"],
    )
    assert len(json.loads(applied.policy.read_text())["placements"]["pdf"]["triggered"]) == 1
    for name in ("pdf", "deploy"):
        applied.run("slim", "restore", name, "--global")
    assert (applied.links("shop/.claude/skills"), len(applied.links(applied.claude))) == ({}, 3)
    assert "skilld" not in exclude.read_text()
    applied.run("slim", "recheck")


def test_batch_that_an_agent_refuses_is_rolled_back_with_its_adoption(slim):
    slim.skill(".claude/skills/handmade")
    identifier = decide(slim, "--set", "handmade=trigger:REFUSE,this")
    before = snapshot(slim.claude)
    receipt = slim.json("slim", "apply", identifier, "--yes", code=1)
    assert ([row["name"] for row in receipt["rolledBack"]], receipt["done"]) == (["handmade"], [])
    assert snapshot(slim.claude) == before
    slim.run("slim", "apply", decide(slim, "--set", "handmade=project:~/shop"), "--yes")
    assert slim.links("shop/.claude/skills") == {"handmade": "lib/handmade"}
    assert not (slim.claude / "handmade").exists()


def test_found_skills_of_a_batch_are_adopted_and_rolled_back_together(slim):
    for name in ("first", "second"):
        slim.skill(f".claude/skills/{name}")
    before = snapshot(slim.claude)
    identifier = decide(slim, "--set", "first=trigger:one,two", "--set", "second=trigger:REFUSE,this")
    receipt = slim.json("slim", "apply", identifier, "--yes", code=1)
    assert ([row["name"] for row in receipt["rolledBack"]], receipt["done"]) == (["first", "second"], [])
    assert (snapshot(slim.claude), roots_of(slim)) == (before, slim.first_roots)
    slim.run("slim", "apply", decide(slim, "--set", "second=trigger:three,four"), "--yes")
    assert slim.events("library.changed")[-1]["skills"] == ["first", "second"]
    assert all("/shells/" in slim.links(slim.claude)[name] for name in ("first", "second"))


def test_long_plan_has_ten_batches_and_one_refusal_holds_back_at_most_ten_skills(slim):
    names = [f"many-{number:03}" for number in range(120)]
    for name in names:
        slim.skill(f"team/{name}")
    slim.sync()
    choices = [f"--set={name}=trigger:{'REFUSE' if name == names[13] else 'word'},other" for name in names]
    receipt = slim.json("slim", "apply", decide(slim, *choices), "--yes", code=1)
    assert [row["name"] for row in receipt["rolledBack"]] == names[12:22]
    assert [row["name"] for row in receipt["done"]] == [*names[:12], *names[22:]]
    links = slim.links(slim.claude)
    assert [name for name in names if "/shells/" not in links[name]] == names[12:22]


def test_apply_says_once_why_a_batch_was_rolled_back_in_the_plans_language(slim):
    slim.skill("shop/.claude/skills/deploy")
    printed = slim.run("slim", "apply", decide(slim, *PLACES), "--yes", code=1).stdout
    assert printed.count("Something else is at ~/shop/.claude/skills/deploy") == 1
    assert "Rolled back (deploy, pdf)" in printed
    assert ("To try again:  skilld slim plan" in printed, "slim restore" in printed) == (True, False)
    printed = slim.run("slim", "apply", decide(slim, "--lang", "zh"), "--yes", code=1).stdout
    assert "位置 ~/shop/.claude/skills/deploy 已被占用" in printed


def test_plan_offers_no_apply_without_a_change_and_names_a_change_of_the_mark_alone(applied):
    assert "There is nothing to apply." in applied.run("slim", "plan").stdout
    applied.run("slim", "review", "--critical", "review", "--set", "review=global", "--complete")
    actions = [step["action"] for step in applied.json("slim", "plan")["steps"] if step["changes"]]
    assert actions == ["Leave it where it is, and mark it as critical."]


def test_without_an_agent_it_is_not_verified(slim):
    (slim.bin / "claude").unlink()
    receipt = slim.json("slim", "apply", decide(slim, *PLACES), "--yes")
    assert (receipt["done"], len(receipt["notVerified"]), receipt["startupTokens"]["effect"]) == ([], 2, None)


def test_settings_that_change_meanwhile_are_noted(slim, identifier):
    settings = slim.write(".gemini/settings.json", "{}")
    slim.program("codex", f"""echo '{{"skills": {{"disabled": ["x"]}}}}' > {settings}""")
    receipt = slim.json("slim", "apply", identifier, "--yes")
    assert (receipt["settingsChangedMeanwhile"], receipt["settingsAfter"]["gemini"]["switches"]) == (
        True,
        {"x": "off"},
    )


def test_new_audit_keeps_only_decisions_on_unchanged_skills(slim, identifier):
    slim.run("slim", "review", "--set", "review=global", "--complete")
    assert "review has changed" in slim.run("slim", "apply", identifier, "--yes", code=1).stderr
    slim.skill("team/deploy", description="Changed.")
    slim.run("slim", "audit")
    review = slim.json("slim", "review")
    assert review["reviewStatus"] == "draft"
    assert [(row["decision"], row["needsReview"]) for row in review["decisions"]] == [
        ("trigger", False),
        ("undecided", True),
        ("global", False),
    ]
    assert {row["decision"] for row in slim.json("slim", "review", "--profile", "work")["decisions"]} == {
        "undecided"
    }
    for _ in range(KEPT_VERSIONS + 5):
        with reviewing(load_inputs(Store(locate())), "default"):
            pass
    assert len(list(slim.data.glob("slim/profiles/default/versions/*"))) == KEPT_VERSIONS


def test_status_says_that_a_chosen_project_is_another_machines(applied):
    shutil.rmtree(applied / "shop")
    shutil.rmtree(applied.state)
    assert codes(applied.sync()) == []
    [line] = [
        line for line in applied.run("status", "-v", code=3).stdout.splitlines() if "~/shop/.claude" in line
    ]
    assert line.endswith("its project is not on this machine")


def test_pass_keeps_placements_true_and_harms_nothing(applied):
    shutil.rmtree(applied / "shop/.claude")
    shutil.rmtree(applied.data / "generated")
    applied.sync()
    assert (applied.claude / "pdf/SKILL.md").exists()
    assert (applied / "shop/.claude/skills/deploy/SKILL.md").exists()
    (applied / "lib").rename(applied / "away")
    applied.sync("--no-check", code=1)
    assert (applied.claude / "pdf/SKILL.md").exists()
    (applied / "away").rename(applied / "lib")
    shutil.rmtree(applied / "shop")
    (applied / SHELL / "SKILL.md").write_text("My own words.")
    assert codes(applied.sync()) == ["edited", "project-missing"]
    assert ((applied / "shop").exists(), (applied / SHELL / "SKILL.md").read_text()) == (
        False,
        "My own words.",
    )


@pytest.mark.slow
def test_recheck_reports_and_the_daemon_logs_drift(applied):
    applied.skill("lib/pdf", description="Changed.")
    applied.link(".claude/skills/far", "/Users/nobody-here/far")
    policy = json.loads(applied.policy.read_text())
    del policy["placements"]["deploy"]
    applied.policy.write_text(json.dumps(policy))
    before = snapshot(applied.path, times=True)
    assert codes(applied.json("slim", "recheck", code=1)) == ["slim-changed", "slim-path", "slim-vanished"]
    assert snapshot(applied.path, times=True) == before
    applied.configure("lib managed = true", "team", more='[slim]\ninterval = "500ms"')
    applied.daemon()
    wait_for(lambda: applied.events("problem.opened", code="slim-vanished", drift=True))


def test_eject_puts_the_full_skill_back(applied):
    applied.run("eject", "--yes")
    shutil.rmtree(applied.data)
    assert "much more" in (applied.claude / "pdf/SKILL.md").read_text()


def test_restore_overtakes_the_decision_and_any_plan(applied):
    identifier = decide(applied)
    applied.run("slim", "restore", "pdf", cwd=applied / "shop")
    applied.run("slim", "apply", identifier, "--yes", code=1)
    assert applied.json("slim", "apply", decide(applied), "--yes")["done"] == []
    applied.run("slim", "apply", decide(applied, *PLACES), "--yes")
    assert applied.links(applied.claude)["pdf"] == SHELL


def test_restore_overtakes_a_decision_that_waits_while_its_skill_is_disabled(applied):
    applied.run("slim", "restore", "pdf", "--global")
    applied.run("disable", "pdf")
    decide(applied)
    applied.run("enable", "pdf")
    assert applied.json("slim", "apply", decide(applied), "--yes")["done"] == []


@pytest.mark.parametrize("is_chosen_again", [False, True])
def test_restore_is_weighed_against_decisions_in_the_released_format(applied, is_chosen_again):
    applied.run("slim", "restore", "pdf", "--global")
    if is_chosen_again:
        decide(applied, *PLACES)
    file = applied / applied.json("slim", "review", "--critical", "review")["file"]
    content = json.loads(file.read_text())
    for row in content["decisions"]:
        del row["restoredAt"]
    file.write_text(json.dumps(content))
    applied.run("slim", "apply", decide(applied), "--yes")
    assert applied.links(applied.claude)["pdf"] == (SHELL if is_chosen_again else "lib/pdf")


def test_project_that_was_away_still_loses_its_links(applied):
    (applied / "shop").rename(applied / "away")
    applied.sync()
    assert codes(applied.json("slim", "recheck", code=1)) == ["slim-vanished"]
    (applied / "away").rename(applied / "shop")
    applied.run("slim", "restore", "deploy", "--global")
    assert applied.links("shop/.claude/skills") == {}


def test_projects_own_entries_are_never_replaced(applied):
    applied.link("shop/.claude/skills/pdf", "../../vendor/pdf")
    assert "not linked" in applied.run("slim", "restore", "pdf", cwd=applied / "shop", code=1).stdout
    assert applied.links("shop/.claude/skills")["pdf"] == "../../vendor/pdf"
    applied.link("other/.claude/skills", applied.claude)
    assert "leads out" in applied.run("slim", "restore", "pdf", cwd=applied / "other", code=1).stderr


def test_unrelated_fault_blocks_no_apply(slim):
    slim.configure("lib managed = true", "team", more='[[roots]]\npath = "~/unplugged"')
    assert len(slim.json("slim", "apply", decide(slim, *PLACES), "--yes")["done"]) == 2


def test_silence_counts_only_where_a_call_would_show(applied):
    delete, later = ("slim", "delete", "pdf", "--confirm", "pdf"), days_later(applied, 61)
    totals = {"skillUsage": {"other": {"usageCount": 1, "lastUsedAt": 1000}}}
    claude_session(applied, "meanwhile", -30, "shop")
    claude_session(applied, "recent", -60, "shop")
    applied.write(".claude.json", json.dumps(totals))
    assert "no agent's records" in applied.run(*delete, env=later, code=1).stderr
    applied.write(".claude.json", json.dumps({**totals, "firstStartTime": "2020-01-01T00:00:00Z"}))
    assert "needs: --confirm" in applied.run(*delete[:3], env=later, code=1).stderr
    cleared = claude_session(applied, "call", -10, "shop", "pdf")
    applied.run("slim", "usage")
    cleared.unlink()
    assert "called since" in applied.run(*delete, env=later, code=1).stderr
