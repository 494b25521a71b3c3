# shellcheck shell=sh disable=SC2154
# Keeps what `cargo test` and `cargo nextest run` print, since stable Rust has no report. Cargo names each test program
# on one stream and its tests on the other, so this is done only where the two go to one place.

# shellcheck disable=SC3013 # dash and BusyBox have -ef
[ /dev/fd/1 -ef /dev/fd/2 ] && command -v sed >/dev/null || return 0
sc_command=''
for sc_word; do
  case $sc_command:$sc_word in
  :+* | :-q | :--quiet | :--offline | :--locked | :--frozen) ;;
  :test | :t) sc_command='test' && break ;;
  :nextest) sc_command=nextest ;;
  nextest:run | nextest:r) sc_command=run && break ;;
  *) return 0 ;;
  esac
done
case "$sc_command $* " in
nextest\ * | \ * | *\ --no-run\ * | *\ --list\ * | *\ --help\ * | *\ -h\ * | *\ --message-format*) return 0 ;;
esac
sc_begin_report || return 0

# Go on past a program that fails, and say which source each program has. -q would hide the tests' names.
sc_add=--no-fail-fast
case " $* " in *fail-fast* | *--max-fail* | *\ --nff\ * | *\ --ff\ *) sc_add='' ;; esac
[ $sc_command = run ] || sc_add="$sc_add --message-format=json-render-diagnostics"
for sc_word; do
  shift
  # shellcheck disable=SC2086
  case $sc_word in
  -q | --quiet) ;;
  test | t | run | r) set -- "$@" "$sc_word" $sc_add && sc_add='' ;;
  *) set -- "$@" "$sc_word" ;;
  esac
done

# The copy ends at a mark, since a server that a test left running would hold the pipe open for ever.
sc_mark="end of cargo $$" sc_by_line=''
! command -v stdbuf >/dev/null || sc_by_line='stdbuf -oL'
{ sc_run cargo "$@" 2>&1; printf '\n%s\n' "$sc_mark"; } |
  LC_ALL=C $sc_by_line sed -n -e "/^$sc_mark\$/q" -e "w $sc_report" -e '/^{"reason":"/!p'
sc_exit
