# shellcheck shell=sh disable=SC2154
# Runs `go test` with -json, keeps the events, and prints what it would have printed without that flag.

[ "${1:-}" = test ] && command -v awk >/dev/null && command -v tee >/dev/null || return 0
sc_style=brief
for sc_word in "$@" ${GOFLAGS:-}; do
  case $sc_word in --*) sc_word=${sc_word#-} ;; esac
  case $sc_word in
  -args) break ;;
  -json | -json=true) sc_style=json ;;
  -v | -v=true | -test.v) [ "$sc_style" = json ] || sc_style=verbose ;;
  -[cCnh] | -C=* | -help | -json=* | -list | -list=* | -bench | -bench=* | -fuzz | -fuzz=*) return 0 ;;
  esac
done
sc_begin_report || return 0

shift
find "$PWD" -name '*_test.go' -exec grep -HE '^func (Test|Example|Fuzz)' {} + >>"$sc_report" 2>/dev/null
sc_run go test -json "$@" | tee -a "$sc_report" | awk -v style="$sc_style" -f "$sc_hooks/go/console.awk"
sc_exit
