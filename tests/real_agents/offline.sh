#!/bin/sh
# Installs the agent CLIs that package.json pins, outside the checkout, then runs a command with no network.
# It needs Linux, and either Node 24.16 or later or micromamba to fetch that. The install takes 2.6 GB.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
top=${SKILLD_AGENTS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/skilld-test-agents}
mkdir -p "$top"

PATH=$top/node/bin:$PATH
if ! node -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 1000 + +b < 24016 ? 1 : 0)' 2>/dev/null; then
  command -v micromamba >/dev/null || { echo "OpenClaw needs Node 24.16. Install that, or micromamba." >&2; exit 1; }
  micromamba create --quiet --yes --prefix "$top/node" --channel conda-forge 'nodejs>=24.16,<25'
  hash -r
fi

if ! cmp -s "$here/package.json" "$top/installed.json"; then
  cp "$here/package.json" "$top/package.json"
  (
    cd "$top"
    npm install --ignore-scripts --no-audit --no-fund --loglevel=error
    # The two install scripts that are needed: each puts its own native binary in place.
    HOME=$top node node_modules/@anthropic-ai/claude-code/install.cjs
    HOME=$top node node_modules/opencode-ai/postinstall.mjs
    cp package.json installed.json
  )
fi

SKILLD_AGENTS_PATH=$top/node_modules/.bin:$(dirname "$(command -v node)")
export SKILLD_AGENTS_PATH
if [ "$(id -u)" = 0 ]; then exec unshare --net "$@"; fi
exec unshare --net --user --map-root-user "$@"
