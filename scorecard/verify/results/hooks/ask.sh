# shellcheck shell=sh disable=SC2154,SC1090
# Runs in the check's own shell, just before its command, with sc_hooks naming this folder. It must run alike under
# dash, BusyBox and bash.
#
# Every hook stays idle unless SCORECARD_REPORTS is set. A runner that reports takes that variable away from the
# processes that it starts, so a runner that a test starts is not taken for the check's own.

export SCORECARD_HOOKS="$sc_hooks" SCORECARD_REPORTS="$sc_hooks/reports" SCORECARD_TASK_FOLDER="$PWD"

# PROGRAM: names its file in sc_real. Every check pays for each process started here, and `$(command -v)` starts one.
sc_find() {
  sc_rest=$PATH:
  while [ -n "$sc_rest" ]; do
    sc_real=${sc_rest%%:*}/$1 sc_rest=${sc_rest#*:}
    if [ -f "$sc_real" ] && [ -x "$sc_real" ]; then return; fi
  done
  return 1
}

# FAMILY PROGRAM...: puts a script in front of each program that is installed, which goes on to shim.sh. It runs under
# bash if this shell is bash, since dash drops variables with names such as `npm_config_a-b`.
sc_shim() {
  sc_family=$1 sc_folder=$sc_hooks/bin/$1 sc_shimmed='' && shift
  for sc_program; do
    sc_find "$sc_program" || continue
    case $sc_real$sc_hooks in *\'* | [!/]*) continue ;; esac
    sc_shimmed=yes
    printf '%s\n' "#!${BASH:-/bin/sh}" "sc_hooks='$sc_hooks' sc_family=$sc_family sc_real='$sc_real'" \
      ". '$sc_hooks/shim.sh'" >"$sc_folder/$sc_program"
  done
  [ -z "$sc_shimmed" ] || PATH=$sc_folder:$PATH
}
[ -x "$sc_hooks/shim.sh" ] || sc_shim() { :; } # a folder from which nothing may be run

for sc_name in $sc_families; do . "$sc_hooks/$sc_name/ask.sh"; done
chmod +x "$sc_hooks"/bin/*/* || : # there may be none
