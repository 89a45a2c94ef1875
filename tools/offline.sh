#!/bin/sh
# Usage: offline.sh NAME PACKAGE_JSON COMMAND...
# Installs the pinned npm packages outside the checkout, and those of a requirements.txt beside PACKAGE_JSON.
# Then it runs the command with no network. The command finds the programs through SKILLD_TOOLS_PATH.
# It needs Linux, Node 24.16 and Python 3.12 or later ones, or micromamba to fetch those.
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
    # The install scripts that are needed: each puts its own native binary in place.
    for script in @anthropic-ai/claude-code/install.cjs opencode-ai/postinstall.mjs @opencode/cli/postinstall.mjs; do
      if [ -f "node_modules/$script" ]; then HOME=$top node "node_modules/$script"; fi
    done
    # Both versions of OpenCode want this name. The newer one is also called `opencode2`.
    if [ -d node_modules/opencode-ai ]; then ln -sf ../opencode-ai/bin/opencode.exe node_modules/.bin/opencode; fi
    cp package.json installed.json
  )
fi

requirements=$(dirname "$pins")/requirements.txt
if [ -f "$requirements" ] && ! cmp -s "$requirements" "$top/installed.txt"; then
  rm -rf "$top/python"
  if python3 -c 'import sys; sys.exit(sys.version_info < (3, 12))'; then
    python3 -m venv "$top/python"
  else
    command -v micromamba >/dev/null || { echo "This needs Python 3.12. Install that, or micromamba." >&2; exit 1; }
    micromamba create --quiet --yes --prefix "$top/python" --channel conda-forge python=3.13 pip
  fi
  "$top/python/bin/python" -m pip install --quiet --requirement "$requirements"
  cp "$requirements" "$top/installed.txt"
fi

SKILLD_TOOLS_PATH=$top/node_modules/.bin:$(dirname "$(command -v node)"):$top/python/bin
export SKILLD_TOOLS_PATH
if [ "$(id -u)" = 0 ]; then exec unshare --net "$@"; fi
exec unshare --net --user --map-root-user "$@"
