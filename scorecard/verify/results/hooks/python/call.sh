# shellcheck shell=sh disable=SC2154
case ${PYTHONPATH:-}: in
"$sc_hooks/python:"*) ;;
*) export PYTHONPATH="$sc_hooks/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
