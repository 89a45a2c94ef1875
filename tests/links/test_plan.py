"""The ownership table in docs/reference/guarantees.md, checked against `diff` with no disk."""

import pytest

from tests.support.reconciling import CLAUDE, FILE, FOLDER, HOME, Case, Decision, decided, link

WINNER, SHADOWED, ELSEWHERE = "host/deploy", "team/deploy", "elsewhere/deploy"
DANGLING = link("gone", dangling=True)
UNMOUNTED = link("/disk/deploy", dangling=True, parent_exists=False)

LEFT = Decision()
OURS = Decision(is_ours=True)
FOREIGN = Decision(is_foreign=True)
CONFLICT = Decision(problem="conflict")
FOREIGN_CONFLICT = Decision(problem="conflict", is_foreign=True)
REMOVED = Decision("removed unwanted")
PRUNED = Decision("removed dangling", drift=True)
REPOINTED = Decision("updated new-source")


def unwanted(found, **details):
    return Case(found, wanted=False, **details)


def table(rows):
    return pytest.mark.parametrize(("case", "decision"), list(rows.values()), ids=list(rows))


@table(
    {
        "nothing": (Case(), Decision("created wanted")),
        "our link, deleted": (Case(recorded=WINNER), Decision("created missing", drift=True)),
        "a link that a pass did not get to make": (Case(intended=WINNER), Decision("created wanted")),
        "our link": (Case(link(WINNER), recorded=WINNER), OURS),
        "the right link, without the ledger": (Case(link(WINNER)), OURS),
        "the right link, spelt as Stow does": (Case(link(WINNER, relative=True)), OURS),
        "our link, redirected": (
            Case(link(ELSEWHERE), recorded=WINNER),
            Decision("updated redirected", drift=True),
        ),
        "our link, to an earlier source": (Case(link("old/deploy"), recorded="old/deploy"), REPOINTED),
        "a link of a pass that was cut off": (Case(link("old/deploy"), intended="old/deploy"), REPOINTED),
        "a link to a shadowed source": (Case(link(SHADOWED)), REPOINTED),
        "a link to something generated": (Case(link("generated/shells/deploy")), REPOINTED),
        "a dangling link": (Case(DANGLING), Decision("updated dangling")),
        "a link to a disk that is not mounted": (Case(UNMOUNTED), Decision("updated dangling")),
        "a dangling link in a project that slimming links into": (Case(DANGLING, role="former"), CONFLICT),
        "a real file": (Case(FILE), CONFLICT),
        "a real folder": (Case(FOLDER), FOREIGN_CONFLICT),
        "a real file in place of our link": (Case(FILE, recorded=WINNER), CONFLICT),
        "a link that a source is reached through": (Case(link(ELSEWHERE), carries_a_source=True), CONFLICT),
        "our link into a held root": (Case(link(SHADOWED), recorded=SHADOWED, held="team"), OURS),
        "nothing, in a read-only target": (Case(read_only=True), Decision(problem="target-unwritable")),
        "our link, in a read-only target": (Case(link(WINNER), recorded=WINNER, read_only=True), OURS),
    }
)
@pytest.mark.parametrize("force", [False, True])
def test_what_is_found_where_a_link_belongs(case, decision, force):
    assert decided(case, force=force) == decision


@table(
    {
        "nothing": (unwanted(None), LEFT),
        "our link": (unwanted(link("old/deploy"), recorded="old/deploy"), REMOVED),
        "our link, dangling": (unwanted(UNMOUNTED, recorded="/disk/deploy"), REMOVED),
        "our link, deleted": (unwanted(None, recorded=WINNER), LEFT),
        "our link, repointed": (unwanted(link(ELSEWHERE), recorded=WINNER), FOREIGN),
        "a link of a pass that was cut off": (unwanted(link("old/deploy"), intended="old/deploy"), REMOVED),
        "a link to a source, without the ledger": (unwanted(link(WINNER)), REMOVED),
        "the same, spelt as Stow does": (unwanted(link(WINNER, relative=True)), REMOVED),
        "the same, in an agent's own folder": (unwanted(link(WINNER), role="private"), REMOVED),
        "the same, in a folder that is only read": (unwanted(link(WINNER), role="read"), FOREIGN),
        "the same, in a former target": (unwanted(link(WINNER), role="former"), FOREIGN),
        "our link in a former target": (unwanted(link(WINNER), recorded=WINNER, role="former"), REMOVED),
        "a link to something generated": (unwanted(link("generated/shells/deploy"), role="former"), REMOVED),
        "a link into a root, but not to this skill": (unwanted(link("team/review")), FOREIGN),
        "another working link": (unwanted(link(ELSEWHERE)), FOREIGN),
        "a real folder": (unwanted(FOLDER), FOREIGN),
        "a real file": (unwanted(FILE), LEFT),
        "a dangling link": (unwanted(DANGLING), PRUNED),
        "a dangling link into a root": (
            unwanted(link("team/a/b", dangling=True, parent_exists=False)),
            PRUNED,
        ),
        "a dangling link outside the targets": (unwanted(DANGLING, role="private"), LEFT),
        "a link that a source is reached through": (unwanted(link(WINNER), carries_a_source=True), LEFT),
        "our link into a held root": (
            unwanted(link(WINNER, dangling=True), recorded=WINNER, held="host"),
            OURS,
        ),
        "a link into a mount that hangs": (
            unwanted(link("/mount/deploy", hung_mount="/mount")),
            Decision(problem="unreachable"),
        ),
    }
)
@pytest.mark.parametrize("force", [False, True])
def test_what_is_found_where_no_link_belongs(case, decision, force):
    assert decided(case, force=force) == decision


@pytest.mark.parametrize("destination", [ELSEWHERE, "team/review"])
def test_other_working_link_with_a_wanted_name_is_repointed_only_by_force(destination):
    assert decided(Case(link(destination))) == FOREIGN_CONFLICT
    assert decided(Case(link(destination)), force=True) == Decision("updated forced")


@pytest.mark.parametrize(
    "case",
    [unwanted(UNMOUNTED), unwanted(DANGLING, is_root=True), unwanted(DANGLING, in_project=True)],
    ids=["its parent is gone too", "in a root", "in a git checkout"],
)
def test_doubtful_dangling_link_is_removed_only_by_force(case):
    assert decided(case) == Decision(problem="dangling")
    assert decided(case, force=True) == PRUNED


def test_pass_that_does_not_prune_removes_only_our_own_dangling_links():
    assert decided(unwanted(DANGLING), prune=False) == LEFT
    assert decided(unwanted(DANGLING, recorded="gone"), prune=False) == REMOVED


def test_contested_link_is_left_until_it_should_lead_elsewhere():
    case, path = Case(link(ELSEWHERE), recorded=WINNER), f"{HOME}/{CLAUDE}/deploy"
    assert decided(case, contested={path: f"{HOME}/{WINNER}"}) == Decision(problem="contested", is_ours=True)
    assert decided(case, contested={path: f"{HOME}/{SHADOWED}"}) == Decision("updated redirected", drift=True)
