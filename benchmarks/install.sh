#!/bin/sh
# Usage: install.sh FOLDER
# Makes a clean install of skilld there. On Debian or Ubuntu it also unpacks GNU Stow and GNU time there,
# if the machine lacks them.
set -eu
rm -rf "$1"
"${PYTHON:-python3}" -m venv "$1"
"$1/bin/pip" install --quiet "$(dirname "$0")/.."
cd "$1"
for program in stow time; do
  if ! env "$program" --version >/dev/null 2>&1; then
    apt-get download -qq "$program" || { echo "Install GNU $program first." >&2; exit 1; }
    dpkg-deb --extract "$program"_*.deb unpacked
  fi
done
