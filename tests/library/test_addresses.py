"""Whatever people paste as a source."""

import pytest

from skilld.base.problems import SkilldError
from skilld.library.fetching.address import Address, parse_address
from skilld.skills.lock_file import Origin
from tests.support.installs import installed, locked


@pytest.mark.parametrize(
    ("text", "kind", "source"),
    [
        ("git@example.com:team/skills.git", "git", "git@example.com:team/skills.git"),
        ("work:team/skills.git", "git", "work:team/skills.git"),
        ("gitlab:team/skills", "git", "https://gitlab.com/team/skills.git"),
        ("example.com/team/skills", "git", "https://example.com/team/skills"),
        ("https://gitlab.com/a/b/c/-/tree/main/x?ref_type=heads", "git", "https://gitlab.com/a/b/c.git"),
        ("https://codeberg.org/a/b/src/branch/main/x", "git", "https://codeberg.org/a/b.git"),
        ("https://bitbucket.org/a/b/src/main/x/", "git", "https://bitbucket.org/a/b.git"),
        ("https://github.com/a/b/blob/main/x.skill", "archive", "https://github.com/a/b/raw/main/x.skill"),
        ("https://example.com/pack.zip?token=1", "archive", "https://example.com/pack.zip?token=1"),
        ("https://example.com/", "supermarket", "https://example.com"),
        ("supermarket+https://example.com/shop", "supermarket", "https://example.com/shop"),
    ],
)
def test_kind_and_source(home, text, kind, source):
    assert parse_address(text).origin[:2] == (kind, source)


@pytest.mark.parametrize(
    "text", ["https://", "http:///", "https://?a/b", "https://#a", "supermarket+https:///"]
)
def test_an_address_without_a_host_is_explained(home, text):
    with pytest.raises(SkilldError, match="has no host name"):
        parse_address(text)


@pytest.mark.parametrize(
    ("pasted", "meaning"),
    [
        (
            "https://github.com/acme/skills/blob/fix%2Ftypo/skills/pdf/SKILL.md?plain=1#L3",
            {"ref_and_path": "fix/typo/skills/pdf/SKILL.md"},
        ),
        (
            "https://raw.githubusercontent.com/acme/skills/refs/heads/main/skills/pdf/SKILL.md",
            {"ref_and_path": "main/skills/pdf/SKILL.md"},
        ),
        ("https://github.com/acme/skills?tab=readme-ov-file#installation", {"ref_or_anchor": "installation"}),
        ("https://github.com/acme/skills.git#readme", {"ref_or_anchor": "readme"}),
        ("github.com/acme/skills/issues", {}),
        ("https://skills.sh/acme/skills/pdf", {"skill": "pdf"}),
    ],
)
def test_what_a_pasted_address_means(home, pasted, meaning):
    assert parse_address(pasted) == Address(Origin("git", "https://github.com/acme/skills.git"), **meaning)


@pytest.mark.parametrize(
    ("pasted", "ref"),
    [
        ("https://github.com/acme/skills/tree/fix/typo/skills/pdf", "fix/typo"),
        ("https://github.com/acme/skills/blob/main/skills/pdf/scripts/fill", "main"),
        ("https://www.github.com/acme/skills#readme pdf", None),
        ("https://github.com/acme/skills#fix/typo pdf", "fix/typo"),
        ("https://github.com/acme/skills/blame/main/skills/pdf/SKILL.md", "main"),
        ("acme/skills/skills/pdf/SKILL.md", None),
        ("acme/skills@pdf", None),
        ("acme/skills@fix/typo pdf", "fix/typo"),
        ("acme/skills#main@pdf", "main"),
        ("acme/skills --skill pdf", None),
        ("work:acme/skills.git pdf", None),
    ],
)
def test_a_pasted_address_installs_the_skill(upstream, pasted, ref):
    upstream.git(upstream.repo, "branch", "fix/typo")
    upstream.git(".", "config", "--global", "--add", f"url.file://{upstream.path}/hub/.insteadOf", "work:")
    upstream.run("install", *pasted.split(), "--yes")
    assert (installed(upstream), locked(upstream)["pdf"]["ref"]) == (["pdf"], ref)


def test_a_page_of_a_branch_that_is_gone_is_explained(upstream):
    said = upstream.run("install", "https://github.com/acme/skills/tree/gone/skills", code=1).stderr
    assert "has no branch, tag or commit at the start of gone/skills" in said
