# shellcheck shell=sh disable=SC2154,SC1091
. "$sc_hooks/java/reports.sh" | while IFS= read -r sc_file; do sc_send java "$sc_file"; done
