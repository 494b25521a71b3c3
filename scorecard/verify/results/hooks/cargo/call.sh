# shellcheck shell=sh disable=SC2154
# Keeps what `cargo test` and `cargo nextest run` print, since stable Rust has no report. Cargo names each test program
# on one stream and its tests on the other, so this is done only where the two go to one place.

# shellcheck disable=SC3013 # dash and BusyBox have -ef
[ /dev/fd/1 -ef /dev/fd/2 ] && command -v tee >/dev/null || return 0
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
sc_run_kept() { cargo "$@" 2>&1; }
sc_show() { LC_ALL=C grep -av '^{"reason":"'; }
sc_keep_output "$@"
