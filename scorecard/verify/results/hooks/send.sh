# shellcheck shell=sh disable=SC2154,SC1090
# Runs after the check: prints each report with `sc_send FAMILY FILE`, and takes away all that the hooks left.

for sc_file in "$sc_hooks"/*/after.sh; do . "$sc_file"; done
for sc_file in "$sc_hooks"/reports/*; do
  sc_name=${sc_file##*/}
  sc_send "${sc_name%%.*}" "$sc_file"
done
rm -rf "$sc_hooks"
