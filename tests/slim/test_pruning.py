"""Old audits and plans."""


def test_old_audits_go_but_not_the_one_that_decisions_were_saved_for(synced):
    synced.run("slim", "audit")
    synced.run("slim", "review", "--complete")
    synced.write(synced.data / "slim/audits/0000-my-notes/a.md", "Mine.")
    for _ in range(7):
        synced.run("slim", "audit")
    numbers = sorted(int(path.name[:4]) for path in (synced.data / "slim/audits").iterdir())
    assert numbers == [0, 1, 4, 5, 6, 7, 8]


def test_old_plans_go_but_not_one_that_was_applied(synced):
    synced.run("slim", "audit")
    synced.run("slim", "review", "--complete")
    applied = synced.json("slim", "plan")["id"]
    synced.run("slim", "apply", applied, "--yes")
    synced.run("slim", "audit")
    synced.run("slim", "review", "--complete")
    later = [synced.json("slim", "plan")["id"] for _ in range(7)]
    assert {path.name for path in (synced.data / "slim/plans").iterdir()} == {applied, *later[2:]}
