# Answers `config` as OpenClaw does. Its gateway lists the jobs that a test gives it, and keeps no change.
# It is a shell script, because each `connect` calls it many times. `FakeOpenClaw` sets STATE and PYTHON.

fail() {
    printf '{"ok": false, "error": {"message": "%s"}}\n' "$1"
    exit 1
}

printf '%s\0' "$@" "end of call" >> "$STATE/calls"
if read -r failing < "$STATE/fail"; then
    case "$*" in *"$failing"*) fail "It broke." ;; esac
fi

case "$1 $2" in
"config get")
    [ -f "$STATE/settings/$3" ] || fail "Config path is valid but unset: $3."
    cat "$STATE/settings/$3"
    ;;
"config set")
    cd "$STATE/settings" && exec "$PYTHON" -S -c '
import json, sys
for change in json.loads(sys.argv[1]):
    with open(change["path"], "w") as file:
        json.dump(change["value"], file)' "$4"
    ;;
"cron list") cat "$STATE/jobs" ;;
"cron add") echo '{"job": {"id": "new"}}' ;;
esac
