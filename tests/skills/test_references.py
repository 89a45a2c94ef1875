"""What a skill refers to outside its folder."""

import pytest

from skilld.skills.tree import read_tree

SIGN_IN = "../sign-in/SKILL.md"
LIB = "../_shared/lib.sh"


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("SKILL.md", f"First read `{SIGN_IN}`.", {SIGN_IN: "needed"}),
        ("SKILL.md", f"Read {SIGN_IN}.", {SIGN_IN: "needed"}),
        ("SKILL.md", f"[`../other.md`]({SIGN_IN}#top)", {SIGN_IN: "needed"}),
        ("SKILL.md", "[a](../my%20notes/a.md)", {"../my notes/a.md": "needed"}),
        ("SKILL.md", "Use `../../references/list.md`", {"../../references/list.md": "needed"}),
        ("SKILL.md", "```sh\nsh ./../b/go.sh\n```", {"../b/go.sh": "possible"}),
        ("SKILL.md", "```sh\nsh ${CLAUDE_SKILL_DIR}/../b/go.sh\n```", {"../b/go.sh": "needed"}),
        ("SKILL.md", "`{baseDir}/../b/go.sh`", {"../b/go.sh": "needed"}),
        ("SKILL.md", "`../docs/<name>/a`", {"../docs": "possible"}),
        ("references/a.md", f"[b](../{SIGN_IN}) [c](../SKILL.md)", {SIGN_IN: "needed"}),
        ("references/a.md", f"`{SIGN_IN}` and `../SKILL.md`", {SIGN_IN: "needed"}),
        ("references/a.md", "`../../go.sh`", {"../go.sh": "possible", "../../go.sh": "possible"}),
        ("SKILL.md", f"```\n[a]({SIGN_IN})", {SIGN_IN: "needed"}),
        ("SKILL.md", f"## See also\n### More\n- [a]({SIGN_IN})", {SIGN_IN: "related"}),
        ("SKILL.md", f"## See also\n## Steps\n- [a]({SIGN_IN})", {SIGN_IN: "needed"}),
        ("SKILL.md", f"## References\nYou must read [a]({SIGN_IN})", {SIGN_IN: "needed"}),
        ("SKILL.md", f"Related: [a]({SIGN_IN})\n\nRead `{SIGN_IN}`", {SIGN_IN: "needed"}),
        ("SKILL.md", "**REQUIRED SUB-SKILL:** Use kit:sign-in", {SIGN_IN: "named"}),
        ("SKILL.md", "PREREQUISITE: the skill `sign-in`. Run `tool start`.", {SIGN_IN: "named"}),
        ("SKILL.md", "Run `sh .claude/skills/b/go.sh`", {"../b/go.sh": "possible"}),
        ("scripts/go.sh", f'. "$(dirname "$0")/../{LIB}"', {LIB: "needed"}),
        ("scripts/go.sh", f"source ../{LIB}", {LIB: "needed"}),
        ("scripts/go.sh", f'cat "$SKILL_DIR/{LIB}" "$SCRIPT_DIR/../data"', {LIB: "possible"}),
        ("scripts/go.py", 'Path(__file__).resolve().parents[2] / "_shared" / "lib.sh"', {LIB: "possible"}),
        ("scripts/go.py", 'Path(__file__).parent.parent.parent / "_shared"', {"../_shared": "possible"}),
        ("scripts/go.py", 'join(dirname(__file__), "..", "..", "_shared")', {"../_shared": "possible"}),
        ("scripts/go.js", "import { a } from '../../_shared/lib'", {"../_shared": "needed"}),
        ("SKILL.md", "```js\nimport a from '../a.js'\n```", {}),
        ("SKILL.md", "src/.../Main.java, $PROJECT/../a.md, `ls ../`, ../../../../etc/passwd", {}),
        ("SKILL.md", "https://example.com/skills/b/SKILL.md $CODEX_HOME/skills/b/go.sh", {}),
        ("scripts/go.sh", f"# . ../{LIB}\ncat $OUT/../{LIB}", {}),
        ("assets/start.sh", f". ../{LIB}", {}),
        ("SOURCES.md", f"[a]({SIGN_IN})", {}),
        ("references/epic-template.md", f"[a](../{SIGN_IN})", {}),
        ("SKILL.md", "<!-- From skills/b/a.md -->\n- Full path: `skills/b/SKILL.md`", {}),
        ("SKILL.md", "A path such as `../guide.md` breaks.", {"../guide.md": "possible"}),
        ("README.md", f"[a]({SIGN_IN})", {}),
    ],
)
def test_references_are_read_from_links_code_and_scripts(tmp_path, file, text, expected):
    (tmp_path / "SKILL.md").write_text("")
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(text)
    assert {each.path: each.weight for each in read_tree(str(tmp_path)).references()} == expected
