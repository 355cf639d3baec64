# shellcheck shell=sh disable=SC2094
# Runs "$2"... after the set-up in $1. The guest agent reports an exit only once both outputs are
# closed, which a background child would prevent, so they pass through relays that can be ended.
pipes=$(mktemp -d) && mkfifo "$pipes/out" "$pipes/err" || exit 126
exec 3<>"$pipes/out" 4<"$pipes/out" 5>"$pipes/out" 3<>"$pipes/err" 6<"$pipes/err" 7>"$pipes/err" 3>&-
rm -r "$pipes"
cat <&4 5>&- 7>&- &
out=$!
cat <&6 >&2 5>&- 7>&- &
err=$!
exec >/dev/null 2>&1
(
    exec >&5 2>&7 4<&- 5>&- 6<&- 7>&-
    export HOME="${HOME:-/root}"
    eval "$1" || exit 126
    shift
    exec "$@"
)
status=$?
exec 5>&- 7>&-
# Whatever still holds a pipe gets a reader that discards, so that it is not killed for writing.
(
    sleep 1
    cat <&4 &
    cat <&6 &
    kill $out $err
) &
wait $out $err
kill $!
exit $status
