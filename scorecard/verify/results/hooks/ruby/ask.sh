# shellcheck shell=sh disable=SC2154
case $sc_hooks in *[[:space:]]*) return ;; esac # RUBYOPT has no quoting
export RUBYOPT="${RUBYOPT:+$RUBYOPT }-r$sc_hooks/ruby/start.rb"
