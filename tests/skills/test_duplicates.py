"""Two skills of one name in one root."""

from tests.support.home import codes, counts


def test_folder_that_bears_the_name_wins_and_a_different_copy_is_a_warning(synced):
    synced.skill("team/Copy of review", name="review")
    assert (counts(report := synced.sync()), codes(report)) == ((0, 0, 0), [])
    synced.write("team/review/run.sh", "newer")
    [problem] = synced.sync()["problems"]
    assert problem["code"] == "duplicate-name"
    assert "get ~/team/review, and not ~/team/Copy of review" in problem["message"]


def test_one_name_in_two_categories_is_a_warning_but_not_in_two_roots(library):
    library.skill("team/deploy", description="The team's own.")
    assert codes(library.sync()) == []
    library.skill("team/ops/ship")
    library.skill("team/archive/ship", description="Older.")
    assert codes(library.sync()) == ["duplicate-name"]


def test_disabling_one_of_two_names_both_paths(library):
    library.skill("team/archive/ship")
    library.skill("team/ops/ship", description="Newer.")
    said = library.run("disable", "ship", "--root", "team").stdout
    assert said.startswith("~/team/archive/ship is disabled. The agents get ~/team/ops/ship.")
