# shellcheck shell=sh
rm -f .venv/lib/python3*/site-packages/scorecard-hooks.pth ./*/lib/python3*/site-packages/scorecard-hooks.pth
