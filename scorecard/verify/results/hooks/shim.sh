#!/bin/sh
# Stands in for a program on the PATH. It finds the real one, and lets its family's call.sh run it.
# shellcheck disable=SC2154,SC1090,SC2034

sc_folder=${0%/*} sc_name=${0##*/}
sc_hooks=${sc_folder%/bin/*} sc_family=${sc_folder##*/}

# The program and its children see the PATH without us, or a version manager's own shim could call us back for ever.
sc_rest=$PATH: sc_path=''
while [ -n "$sc_rest" ]; do
  [ "${sc_rest%%:*}" = "$sc_folder" ] || sc_path=$sc_path:${sc_rest%%:*}
  sc_rest=${sc_rest#*:}
done
PATH=${sc_path#:}
[ -d "${SCORECARD_REPORTS:-}" ] || exec "$sc_name" "$@"

# Makes the family's next report file, names it in sc_report, and writes the current folder as its first line.
sc_begin_report() {
  sc_number=1000
  until (set -C && pwd >"$SCORECARD_REPORTS/$sc_family.$sc_number") 2>/dev/null; do
    [ -e "$SCORECARD_REPORTS/$sc_family.$sc_number" ] || return
    sc_number=$((sc_number + 1))
  done
  sc_report=$SCORECARD_REPORTS/$sc_family.$sc_number
}

. "$sc_hooks/$sc_family/call.sh"
exec "$sc_name" "$@"
