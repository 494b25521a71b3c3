# shellcheck shell=sh disable=SC2154
# Python loads sitecustomize.py from PYTHONPATH. Unlike an option or a plugin's name, that cannot fail a command that
# does not find it. Since commands often set PYTHONPATH anew, there are two more ways in: a shim puts us back in it,
# and each virtual environment in the task's folder gets a .pth file.

export PYTHONPATH="$sc_hooks/python${PYTHONPATH:+:$PYTHONPATH}"
sc_shim python python python3 pytest py.test coverage
for sc_folder in .venv/lib/python3*/site-packages */lib/python3*/site-packages; do
  [ ! -d "$sc_folder" ] || cat "$sc_hooks/python/environment.txt" >"$sc_folder/scorecard-hooks.pth"
done
