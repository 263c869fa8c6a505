#!/bin/sh
. ./plural.sh

status=0
check() {
    if [ "$2" = "$3" ]; then
        echo "ok - $1"
    else
        echo "not ok - $1"
        echo "# expected '$3', got '$2'"
        status=1
    fi
}

echo 1..2
check 'one is singular' "$(plural 1 file)" '1 file'
check 'zero is plural' "$(plural 0 file)" '0 files'
exit "$status"
