# The control shell: PID 1 of a sandbox, which no command can signal. The runner types this file and then calls its
# functions. It must run alike under dash, BusyBox and bash. Every call has a random MARK, and answers
#     MARK newline, any output, MARK status newline
# Names start with sc_ so that they leave the image's own variables alone. LC_ALL=C spares a helper program the
# loading of a locale, which is a quarter of its time.
#
# Descriptors: 3 to the runner, 4 from it, 5 and 6 the two ends of the pipe that commands write to. 9 only keeps
# standard error open, since containerd ends an attachment when that closes.

exec 3>&1 4<&0 9>&2 >/dev/null 2>&1
umask 022
trap '' INT # any handler would let a command's signal cut a read or a write short
sc_pipe=0 sc_copier='' sc_is_clean='' sc_oom_file=''
sc_cat=$(command -v cat)
sc_shell=$(command -v bash) || sc_shell=/bin/sh
sc_setsid=$(command -v setsid)
for sc_file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
  [ $$ = 1 ] && [ -r $sc_file ] && sc_oom_file=$sc_file
done

# Marks go out by `echo`, since BusyBox's `printf` gives up on a full pipe when a child ends meanwhile.
sc_say() { echo "$sc_mark$1" >&3; }
sc_begin() { sc_mark=$1 && sc_say ''; }
sc_writable() { { [ -d "$1" ] || mkdir -p "$1"; } && [ -w "$1" ]; }

# FOLDER...: prints the shell, $HOME, and then each thing that is missing or cannot be written, and `ownership` if the
# first folder is another user's.
sc_survey() {
  printf '%s\n' "$sc_shell" "$HOME" >&3
  for sc_tool in cat head mkdir mkfifo tar git; do command -v $sc_tool || printf '%s\n' $sc_tool >&3; done
  for sc_folder; do [ -d "$sc_folder" ] || { mkdir -p "$@"; break; }; done
  for sc_folder; do [ -d "$sc_folder" ] && [ -w "$sc_folder" ] || printf '%s\n' "$sc_folder" >&3; done
  [ -O "$1" ] || echo ownership >&3
  sc_say $$
}

# SIZE and a command that reads that many bytes. The runner sends them only after MARK, since shells read ahead.
# What the command leaves unread is read here, or this shell would take it for orders.
sc_receive() {
  sc_size=$1 && shift
  LC_ALL=C head -c "$sc_size" | {
    "$@" 2>&3
    sc_status=$?
    if [ $sc_status != 0 ] || read -r sc_rest; then "$sc_cat"; fi
    exit $sc_status
  }
  sc_say $?
}
sc_unpack() { { [ -d "$1" ] || mkdir -p "$1"; } && cd "$1" && LC_ALL=C tar -xopf -; }
sc_save() { LC_ALL=C "$sc_cat" >"$sc_run/input"; }

# PRELUDE COMMAND LAUNCHER INPUT OWN. One of the runner's OWN commands needs no bash, which is slow to start.
# `command eval` outlives a failed fork, which would end the shell.
sc_exec() {
  sc_status=unstarted sc_watcher='' sc_is_clean=''
  command eval 'sc_foreground "$@"'
  [ -z "$sc_watcher" ] || { kill -9 "$sc_watcher" && wait "$sc_watcher"; }
  [ $sc_status != unstarted ] || { sc_say unstarted; return; }
  sc_ooms=0
  [ -z "$sc_oom_file" ] || while read -r sc_key sc_value; do
    [ "$sc_key" != oom_kill ] || sc_ooms=$sc_value
  done <"$sc_oom_file"
  p && return
  sc_has_only_copier && sc_is_clean=yes # so the report is the last thing that can enter the pipe
  sc_report
}

# Through the command's pipe, so that it comes after all that the command wrote.
sc_report() { echo "$sc_mark$sc_status $sc_ooms" >&5; }

# The command is not put in the background, where it would ignore SIGINT. A watcher takes the runner's orders meanwhile.
sc_foreground() {
  [ -x "$sc_shell" ] || return
  { [ -p "$sc_run/$sc_pipe" ] && sc_has_only_copier; } || sc_drop_pipe
  [ -n "$sc_copier" ] || sc_next_pipe || return
  printf %s "$1" >"$sc_run/prelude" && printf %s "$2" >"$sc_run/command" && printf '' >"$sc_run/pid" || return
  # A pipe that was kept is opened anew too, since the last command may have made it non-blocking.
  exec 7<>"$sc_run/$sc_pipe" 6<"$sc_run/$sc_pipe" 5>"$sc_run/$sc_pipe" 7>&-
  [ -n "$sc_copier" ] || sc_copy
  (trap '' HUP TERM && sc_watch) <&4 3>&- 5>&- 6<&- &
  sc_watcher=$!
  (
    trap - INT
    echo 1000 >/proc/self/oom_score_adj # when memory runs out, the command goes before this shell
    [ -z "$5" ] || { sc_shell=/bin/sh && export LC_ALL=C; }
    exec <"$4" >&5 2>&5 3>&- 4<&- 5>&- 6<&- 9>&-
    [ -z "$sc_setsid" ] || exec "$sc_setsid" "$sc_shell" -c "$3" "${sc_shell##*/}"
    exec "$sc_shell" -c 'set -m 2>/dev/null; "$0" -c "$1" "${0##*/}"; exit' "$sc_shell" "$3"
  )
  sc_status=$?
}

sc_next_pipe() {
  sc_pipe=$((sc_pipe + 1))
  [ ! -p "$sc_run/$sc_pipe" ] || return 0
  set --
  while [ $# -lt 8 ]; do set -- "$@" "$sc_run/$((sc_pipe + $#))"; done
  sc_writable "$sc_run" && mkfifo "$@"
  [ -p "$1" ]
}

sc_copy() {
  (trap '' HUP TERM && export LC_ALL=C && exec "$sc_cat") <&6 >&3 3>&- 4<&- 5>&- 6<&- &
  sc_copier=$!
}

sc_watch() {
  while read -r sc_order; do [ "$sc_order" != k ] || sc_kill; done
  sc_kill # the runner is gone
}

# Kills the command's group, and the groups that it made in its session, as `timeout` does. Its own goes last, since
# its end is also the watcher's.
sc_kill() {
  read -r sc_pid <"$sc_run/pid" && [ "$sc_pid" -gt 1 ] || return
  [ -z "$sc_setsid" ] || kill -STOP "-$sc_pid"
  for sc_file in /proc/[0-9]*/stat; do
    read -r sc_stat <"$sc_file" && set -- ${sc_stat##*) } || continue
    [ "$4" != "$sc_pid" ] || [ "$3" = "$sc_pid" ] || kill -9 "-$3"
  done
  kill -9 "-$sc_pid" || kill -9 "$sc_pid"
}

# The runner's two orders, p (poll) and k (kill), land here once the watcher is gone. They are one letter long so that
# a watcher killed in mid-line leaves only a newline. All there is to do is to replace a copier that was killed,
# and which may have taken the report with it. Fails when there is nothing to do.
p() {
  [ -n "$sc_copier" ] || return
  jobs # reaps it, if it is dead
  ! kill -0 "$sc_copier" || return
  sc_is_clean=''
  if command -v "$sc_cat" && command eval sc_copy; then sc_report; else sc_say broken; fi
}
k() { p; }

# After a call. One that left no process behind passes its pipe and its copier on to the next, which saves starting one.
sc_release() { [ -n "$sc_is_clean" ] || sc_drop_pipe; }

sc_has_only_copier() {
  [ $$ = 1 ] || return
  jobs # reaps it, if it is dead
  set -- /proc/[0-9]*
  [ "$*" = "/proc/1 /proc/$sc_copier" ]
}

# Whatever still holds the pipe then writes to nowhere, without blocking and without SIGPIPE.
sc_drop_pipe() {
  [ -n "$sc_copier" ] || return
  kill -9 "$sc_copier" && wait "$sc_copier"
  sc_copier=''
  exec 5>&-
  sc_is_alone || command eval '(trap "" HUP TERM && exec "$sc_cat") <&6 3>&- 4<&- 6<&- &'
  exec 6<&-
}
sc_is_alone() { [ $$ = 1 ] && ! kill -0 -1; }

# SCRIPT INPUT OUTPUT, the last two being named pipes that the runner holds open.
sc_spawn() {
  sc_drop_pipe
  if [ -n "$sc_setsid" ]; then # the second one has to fork, which detaches it without making it ignore SIGINT
    command eval '(trap - INT && exec "$sc_setsid" "$sc_setsid" "$sc_shell" -c "$1" <"$2" >"$3" 3>&- 4<&- 9>&-)'
  else
    command eval '{ "$sc_shell" -c "$1" <&7 >&8 3>&- 4<&- 7<&- 8>&- 9>&- & } 7<"$2" 8>"$3"'
  fi
  sc_say $?
}

# Answers with 0 once nothing else is alive. Only as PID 1 does -1 mean this sandbox's processes and no others.
sc_end() {
  [ $$ = 1 ] || { sc_say 1; return; }
  sc_tries=0
  sc_drop_pipe
  while kill -9 -1 && [ $sc_tries -lt 10000 ]; do
    wait
    sc_tries=$((sc_tries + 1))
    # While the dying fill every slot, not even `sleep` can start, so a try without it counts for far less.
    kill -0 -1 && command eval 'sleep 0.01' && sc_tries=$((sc_tries + 99))
  done
  sc_say $((sc_tries / 10000))
}

# /proc/PID...: as sc_end, but these and their descendants live on. All stand still meanwhile, so that none can fork.
sc_end_others() {
  [ $$ = 1 ] || { sc_say 1; return; }
  sc_spared=" $* " sc_status=0
  sc_drop_pipe
  kill -STOP -1
  for sc_file in /proc/[0-9]*; do
    [ $sc_file = /proc/1 ] || sc_is_spared $sc_file || kill -9 ${sc_file#/proc/} || [ ! -d $sc_file ] || sc_status=1
  done
  kill -CONT -1
  command eval 'sleep 0.01' # waiting for it also buries the dead
  sc_say $sc_status
}

sc_is_spared() {
  while [ "$1" != /proc/1 ]; do
    case $sc_spared in *" $1 "*) return ;; esac
    read -r sc_stat <"$1/stat" && set -- ${sc_stat##*) } && set -- "/proc/$2" || return
  done
  false
}
