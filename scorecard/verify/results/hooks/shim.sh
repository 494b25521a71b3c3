#!/bin/sh
# Stands in for a program on the PATH. It finds the real one, and lets its family's call.sh run it.
# shellcheck disable=SC2154,SC1090,SC2034

sc_folder=$sc_hooks/bin/$sc_family sc_name=${sc_real##*/}
case :$PATH: in *":$sc_folder:"*) ;; *) exec "$sc_real" "$@" ;; esac # called by its path, as from `which`

# The program and its children see the PATH without us, or a version manager's own shim could call us back for ever.
sc_rest=$PATH: sc_path=''
while [ -n "$sc_rest" ]; do
  [ "${sc_rest%%:*}" = "$sc_folder" ] || sc_path=$sc_path:${sc_rest%%:*}
  sc_rest=${sc_rest#*:}
done
PATH=${sc_path#:}
[ -d "${SCORECARD_REPORTS:-}" ] || exec "$sc_name" "$@"

# Makes the family's next report file and names it in sc_report.
sc_begin_report() {
  sc_number=1000
  until (set -C && : >"$SCORECARD_REPORTS/$sc_family.$sc_number") 2>/dev/null; do
    [ -e "$SCORECARD_REPORTS/$sc_family.$sc_number" ] || return
    sc_number=$((sc_number + 1))
  done
  sc_report=$SCORECARD_REPORTS/$sc_family.$sc_number
}

# Runs a program at the head of a pipe, whose status sc_exit then ends with.
sc_run() {
  unset SCORECARD_REPORTS
  "$@"
  echo $? >"$sc_hooks/status.$$"
}
sc_exit() {
  read -r sc_status <"$sc_hooks/status.$$"
  exit "${sc_status:-1}"
}

. "$sc_hooks/$sc_family/call.sh"
exec "$sc_name" "$@"
