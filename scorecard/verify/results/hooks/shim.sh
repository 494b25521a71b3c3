#!/bin/sh
# Stands in for a program on the PATH. It finds the real one, and lets its family's call.sh run it.
# shellcheck disable=SC2154,SC1090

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

# Makes the family's next report file and names it in sc_report.
sc_begin_report() {
  sc_number=1000
  until (set -C && : >"$SCORECARD_REPORTS/$sc_family.$sc_number") 2>/dev/null; do
    [ -e "$SCORECARD_REPORTS/$sc_family.$sc_number" ] || return
    sc_number=$((sc_number + 1))
  done
  sc_report=$SCORECARD_REPORTS/$sc_family.$sc_number
}

# Calls sc_run_kept, adds its output to the report, shows it through sc_show, and exits as the program did.
sc_keep_output() {
  unset SCORECARD_REPORTS
  { sc_run_kept "$@"; echo $? >"$sc_hooks/status.$$"; } | tee -a "$sc_report" | sc_show
  read -r sc_status <"$sc_hooks/status.$$"
  exit "${sc_status:-1}"
}

. "$sc_hooks/$sc_family/call.sh"
exec "$sc_name" "$@"
