"""The lint that a library command shows before it asks."""

from tests.support.home import skill_text


def test_lint_sees_the_library_as_it_will_be(library):
    for name, links in (("a", "../b/SKILL.md"), ("b", "../a/SKILL.md"), ("c", "../none/SKILL.md")):
        library.write(f"pack/{name}/SKILL.md", f"{skill_text(name)}[see]({links})\n")
    said = library.run("install", "pack", "--all", "--yes").stdout
    assert (said.count("broken-link"), "../none/SKILL.md" in said) == (1, True)
    text = f"{skill_text('d')}[see](../a/SKILL.md)\n"
    assert "broken-link" not in library.run("add", "d", "--yes", stdin=text).stdout
    assert "broken-link" not in library.run("edit", "d", "--yes", stdin=f"{text}More.\n").stdout


def test_install_leaves_advice_on_length_to_verbose(library):
    library.write("pack/long/SKILL.md", skill_text("long") + "A line.\n" * 600)
    assert "long-file" in library.run("install", "pack", "-v", code=1).stdout
    assert "long-file" not in library.run("install", "pack", code=1).stdout
