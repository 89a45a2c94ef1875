"""What the reflog tells of the files that git wrote."""

from skilld.base.git.reflog import Reflogs


def test_merge_is_named_for_files_that_it_wrote_after_its_own_time(home):
    home.commit("team")
    home.git("team", "switch", "-c", "topic")
    skill = str(home.skill("team/notes"))
    home.commit("team")
    home.git("team", "switch", "main")
    home.env["GIT_COMMITTER_DATE"] = "@1000000000 +0000"
    home.git("team", "merge", "--no-ff", "--no-edit", "topic")
    assert Reflogs().action_that_wrote(skill, 1_000_000_001.5).startswith("merge topic")
    assert Reflogs().action_that_wrote(skill, 1_000_000_060) is None
