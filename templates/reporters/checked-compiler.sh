#!/bin/sh
# Stands first on PATH under a compiler's name. It adds assertions and, where the compiler has them, sanitizers.
compiler=${0##*/}
PATH=${PATH#*"${0%/*}":}
set -- "$@" -UNDEBUG
if echo 'int main(void) { return 0; }' | "$compiler" -fsanitize=address,undefined -x c - -o "${TMPDIR:-/tmp}/probe.$$" 2>/dev/null; then
    set -- "$@" -fsanitize=address,undefined -fno-sanitize-recover=all
fi
rm -f "${TMPDIR:-/tmp}/probe.$$"
exec "$compiler" "$@"
