"""The two scripts that keep Harbor's conventions inside a container. They need no more than BusyBox has."""

from collections.abc import Mapping
from shlex import quote

from scorecard.authoring.scripts import script_writing
from scorecard.protocols import Store
from scorecard.records import Tree

# A script with no `#!` line is one that Harbor's shell, bash, would run itself.
_RUN = """\
run() {
  chmod +x "$1"
  case $(head -n 1 "$1") in
    '#!'*bash*) command -v bash > /dev/null || { sh "$1"; return; } ;;
    '#!'*) ;;
    *) "$(command -v bash || echo sh)" "$1"; return ;;
  esac
  "$1"
}
"""
_VERIFY = r"""
here=$(cd "$(dirname "$0")" && pwd)
aside=$(mktemp -d)
# The tests may look at the task's folder, so this one leaves it until they end.
mv "$here" "$aside/hidden"
trap 'mv "$aside/hidden" "$here"' EXIT
mkdir -p /tests /logs/verifier
@CLEAR@cp -R "$aside/hidden/tests/." /tests/
rm -rf /logs/verifier/reward.txt /logs/verifier/reward.json
run /tests/test.sh > "$aside/output" 2>&1 < /dev/null || true

# The reward alone decides. The margin keeps the tests' own summaries from being read as the verdict.
tr '\r' '\n' < "$aside/output" | sed 's/^/| /'
echo
if [ -f /logs/verifier/reward.json ]; then
  pairs=$(tr -d ' \t\r\n{}' < /logs/verifier/reward.json | tr ',' '\n')
  rewards=$({ printf '%s\n' "$pairs" | grep '^"reward":' || printf '%s\n' "$pairs"; } | sed 's/.*://')
elif [ -f /logs/verifier/reward.txt ]; then
  rewards=$(tr -d ' \t\r' < /logs/verifier/reward.txt)
else
  echo "tests/test.sh wrote no reward file"
  exit 1
fi
printf 'reward: %s\n' "$(printf %s "$rewards" | tr '\n' ' ')"
printf '%s\n' "$rewards" |
  awk '!/^\+?[0-9]+\.?[0-9]*([eE][-+]?[0-9]+)?$/ || $0 + 0 < 1 { short = 1 } END { exit short }'
"""


def verify_script(variables: Mapping[str, str], *, keep_tests: bool) -> str:
    """Runs the tests at /tests, and passes on a reward of 1. `keep_tests` spares what the image put there."""
    clear = "" if keep_tests else "find /tests -mindepth 1 -maxdepth 1 -exec rm -rf {} +\n"
    return _opening("Runs a Harbor task's tests, and passes on a reward of 1.", variables) + _VERIFY.replace(
        "@CLEAR@", clear
    )


def solution_script(files: Tree, variables: Mapping[str, str], store: Store) -> str:
    """Writes the solution's folder to /solution and runs it. As in Harbor, its exit status decides nothing."""
    opening = _opening("Unpacks and runs a Harbor task's solution.", {"DEBIAN_FRONTEND": "noninteractive", **variables})
    ending = 'run /solution/solve.sh < /dev/null || echo "solve.sh exited $?"\n'
    return f"{opening}\n{script_writing(files, '/solution', store)}{ending}"


def _opening(purpose: str, variables: Mapping[str, str]) -> str:
    exports = "".join(f"export {name}={quote(value)}\n" for name, value in variables.items())
    return f"#!/bin/sh\n# {purpose} It is for the task's container only.\nset -e\n{exports}{_RUN}"
