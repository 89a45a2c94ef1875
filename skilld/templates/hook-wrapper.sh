#!/bin/sh
# skilld made this file. A hook that was here before is beside it, and runs next.
if [ -x "$0.before-skilld" ]; then
  exec "$0.before-skilld" "$@"
fi
