# shellcheck shell=sh
for sc_file in .venv/lib/python3*/site-packages/scorecard-hooks.pth ./*/lib/python3*/site-packages/scorecard-hooks.pth; do
  [ ! -f "$sc_file" ] || rm -f "$sc_file"
done
