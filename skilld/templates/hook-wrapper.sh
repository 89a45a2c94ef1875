#!/bin/sh
# skilld made this file. A hook that was here before is @HOOK@.before-skilld, and runs next.
# It is called through a link that has its old name, as a hook may go by that.
earlier=$(cd "${0%/*}" && pwd).before-skilld/@HOOK@
if [ -x "$earlier" ]; then
  exec "$earlier" "$@"
fi
