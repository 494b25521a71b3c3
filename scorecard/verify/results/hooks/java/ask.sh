# shellcheck shell=sh disable=SC2154,SC1091
. "$sc_hooks/java/reports.sh"
sc_each_java_report rm -f
