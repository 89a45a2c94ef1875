"""The Agents view says why an agent lacks a skill."""

from playwright.sync_api import expect

from tests.support.browser import assert_usable


def test_disabled_skills_are_listed_and_a_refused_hand_made_one_says_why(visit, library):
    library.write(".codex/skills/by-hand/SKILL.md", "Only a body.\n")
    library.run("disable", "review")
    library.run("disable", "deploy", "--agent", "codex")
    page = visit("agents")

    def cells(name):
        return page.get_by_role("row", name=name).get_by_role("cell")

    expect(cells("review")).to_have_text(["disabled", "disabled"])
    expect(cells("deploy")).to_have_text(["linked", "filteredIt is disabled for codex."])
    expect(cells("by-hand")).to_have_text(
        ["elsewhere", "refusedLint expects so, as it does not start with frontmatter."]
    )
    assert_usable(page)
    page.get_by_label("State").select_option(label="disabled (1)")
    expect(page.get_by_role("rowheader").get_by_role("link")).to_have_text(["review"])
