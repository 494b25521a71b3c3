# shellcheck shell=sh disable=SC2154
# Every Node loads start.cjs first. The shim is for commands that set NODE_OPTIONS anew.
case $sc_hooks in *[\"\\]*) return ;; esac # NODE_OPTIONS could not name such a folder
export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$sc_hooks/node/start.cjs\""
sc_shim node node
