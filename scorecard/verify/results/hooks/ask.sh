# shellcheck shell=sh disable=SC2154,SC1090
# Runs in the check's own shell, just before its command, with sc_hooks naming this folder. It must run alike under
# dash, BusyBox and bash.
#
# Every hook stays idle unless SCORECARD_REPORTS is set. A runner that reports takes that variable away from the
# processes that it starts, so a runner that a test starts is not taken for the check's own.

export SCORECARD_HOOKS="$sc_hooks" SCORECARD_REPORTS="$sc_hooks/reports" SCORECARD_TASK_FOLDER="$PWD"

# FAMILY PROGRAM...: puts shim.sh in front of each program that is installed, to run FAMILY/call.sh in its place.
sc_shim() {
  sc_family=$1 && shift
  for sc_program; do
    command -v "$sc_program" >/dev/null || continue
    [ -d "$sc_hooks/bin/$sc_family" ] || mkdir -p "$sc_hooks/bin/$sc_family"
    ln -s ../../shim.sh "$sc_hooks/bin/$sc_family/$sc_program" || continue
    case $PATH in "$sc_hooks/bin/$sc_family:"*) ;; *) PATH=$sc_hooks/bin/$sc_family:$PATH ;; esac
  done
}
[ -x "$sc_hooks/shim.sh" ] || sc_shim() { :; } # a folder from which nothing may be run

for sc_name in $sc_families; do . "$sc_hooks/$sc_name/ask.sh"; done
