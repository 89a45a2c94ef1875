#!/bin/sh
# Runs the real daemon on a copy of the example library, in a throwaway home. `make run` calls it.
# Usage: demo.sh FOLDER_WITH_SKILLD
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
demo=$(mktemp -d "${TMPDIR:-/tmp}/skilld-demo.XXXXXX")
trap 'rm -rf "$demo"' EXIT
trap 'exit 0' INT TERM

cp -R "$examples/library" "$demo/library"
cp "$examples/demo.toml" "$demo/config.toml"
cat >"$demo/skilld" <<SCRIPT
#!/bin/sh
exec env -i HOME="$demo" PATH="$PATH" TERM="\${TERM:-dumb}" SKILLD_CONFIG="$demo/config.toml" "$1/skilld" "\$@"
SCRIPT
chmod +x "$demo/skilld"

cat <<TEXT
The daemon runs in a throwaway home, so your own is not touched. In another terminal:

  cd $demo
  rm .claude/skills/code-review            # the link comes back, logged as drift
  rm -r library/host/release-notes         # the team's copy takes over
  echo More. >> library/team/commit-style/SKILL.md
  ./skilld status

Ctrl-C ends it and removes that home.

TEXT
"$demo/skilld" run
