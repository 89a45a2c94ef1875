#!/bin/sh
# Usage: offline.sh NAME PACKAGE_JSON COMMAND...
# Installs the pinned npm packages outside the checkout, then runs the command with no network. The command
# finds them through SKILLD_TOOLS_PATH. It needs Linux, and Node 24.16 or later or micromamba to fetch that.
set -eu
cache=${XDG_CACHE_HOME:-$HOME/.cache}
top=$cache/$1
pins=$2
shift 2
mkdir -p "$top"

PATH=$cache/skilld-node/bin:$PATH
if ! node -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 1000 + +b < 24016 ? 1 : 0)' 2>/dev/null; then
  command -v micromamba >/dev/null || { echo "This needs Node 24.16. Install that, or micromamba." >&2; exit 1; }
  micromamba create --quiet --yes --prefix "$cache/skilld-node" --channel conda-forge 'nodejs>=24.16,<25'
  hash -r
fi

if ! cmp -s "$pins" "$top/installed.json"; then
  cp "$pins" "$top/package.json"
  (
    cd "$top"
    npm install --ignore-scripts --no-audit --no-fund --loglevel=error
    # The two install scripts that are needed: each puts its own native binary in place.
    for script in @anthropic-ai/claude-code/install.cjs opencode-ai/postinstall.mjs; do
      if [ -f "node_modules/$script" ]; then HOME=$top node "node_modules/$script"; fi
    done
    cp package.json installed.json
  )
fi

SKILLD_TOOLS_PATH=$top/node_modules/.bin:$(dirname "$(command -v node)")
export SKILLD_TOOLS_PATH
if [ "$(id -u)" = 0 ]; then exec unshare --net "$@"; fi
exec unshare --net --user --map-root-user "$@"
