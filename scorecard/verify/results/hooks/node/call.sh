# shellcheck shell=sh disable=SC2154
sc_option="--require \"$sc_hooks/node/start.cjs\""
case ${NODE_OPTIONS:-} in *"$sc_option"*) NODE_OPTIONS=${NODE_OPTIONS%%"$sc_option"*}${NODE_OPTIONS#*"$sc_option"} ;; esac
case "$* ${NODE_OPTIONS:-}" in
*--permission* | *--experimental-permission*) ;; # it would not be allowed to read the hooks
*) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$sc_option" ;;
esac
