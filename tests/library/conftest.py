from tests.support.prepared import prepared


@prepared
def upstream(home):
    """Also reachable as acme/skills on GitHub, through git's own rewriting of URLs.

    It has no link, as that would cost every install one more fetch.
    """
    for path in ("skills/pdf", "skills/.curated/notes", "plugins/kit/skills/review"):
        home.skill(f"hub/acme/skills.git/{path}")
    home.write("hub/acme/skills.git/skills/pdf/scripts/fill", "#!/bin/sh\n").chmod(0o755)
    home.git("hub/acme/skills.git", "init", "--template=")
    home.first = home.commit("hub/acme/skills.git")
    home.repo = home / "hub/acme/skills.git"
    home.git(".", "config", "--global", f"url.file://{home.path}/hub/.insteadOf", "https://github.com/")
    return home
