# The steps of a Python project's set-up. `$scratch` is a folder that is not kept.

export PIP_NO_CACHE_DIR=1 UV_CACHE_DIR="$scratch/uv-cache" UV_LINK_MODE=copy UV_COMPILE_BYTECODE=1
build_tools=$HOME/.cache/scorecard/build-tools

# Puts uv outside the .venv, which it may replace, and gives it pip's index. Fails if uv cannot be had.
find_uv() {
  [ -z "${uv:-}" ] || return 0
  [ -z "${uv_is_missing:-}" ] || return 1
  if .venv/bin/python -m pip install --quiet --retries 1 --target "$scratch/uv" uv >/dev/null 2>&1; then
    uv=$scratch/uv/bin/uv
  elif ! uv=$(command -v uv); then
    uv_is_missing=1
    return 1
  fi
  [ -z "${PIP_INDEX_URL:-}" ] || export UV_DEFAULT_INDEX="${UV_DEFAULT_INDEX:-${UV_INDEX_URL:-$PIP_INDEX_URL}}"
  [ -z "${PIP_EXTRA_INDEX_URL:-}" ] || export UV_INDEX="${UV_INDEX:-$PIP_EXTRA_INDEX_URL}"
  [ -z "${PIP_TRUSTED_HOST:-}" ] || export UV_INSECURE_HOST="${UV_INSECURE_HOST:-$PIP_TRUSTED_HOST}"
  [ -z "${PIP_FIND_LINKS:-}" ] || export UV_FIND_LINKS="${UV_FIND_LINKS:-$PIP_FIND_LINKS}"
  [ -z "${PIP_NO_INDEX:-}" ] || export UV_OFFLINE=1
}

# VERSIONS. If the .venv's Python is not one of them, uv finds or downloads one. If it cannot, the .venv stays.
choose_python() {
  find_uv || return 0
  if "$uv" venv --quiet --no-project --python "$1" "$scratch/probe"; then
    if [ "$("$scratch/probe/bin/python" -V)" != "$(.venv/bin/python -V)" ]; then
      rm -rf .venv
      "$uv" venv --quiet --no-project --seed --python "$1" .venv
    fi
  else
    echo "The project asks for Python $1, which cannot be had here, so $(.venv/bin/python -V) is used."
  fi
}

# NAME. A release of the project may hold the fix, so one that came as another package's dependency goes.
remove_release() {
  if .venv/bin/python -c 'import importlib.metadata as m, sys; sys.path.pop(0); m.version(sys.argv[1])' "$1" 2>/dev/null
  then
    .venv/bin/python -m pip uninstall --quiet --yes "$1"
  fi
}

# NAME DATE ARGUMENT... Installs anything but NAME, as of DATE if there is one and that works.
install_packages() {
  own=$1 date=$2
  shift 2
  if ! find_uv; then
    .venv/bin/python -m pip install --quiet "$@"
    [ -z "$own" ] || remove_release "$own"
    return
  fi
  echo "${own:+$own; sys_platform == 'never'}" >"$scratch/never.txt"
  set -- pip install --quiet --python .venv/bin/python --override "$scratch/never.txt" "$@"
  if [ -z "$date" ] || ! "$uv" "$@" --exclude-newer "$date" >/dev/null 2>&1; then
    "$uv" "$@"
  fi
  renew_pytest
}

# A pytest from before this Python came out cannot run on it.
renew_pytest() {
  wanted=$(.venv/bin/python -I -c '
import importlib.metadata, sys
have = tuple(map(int, importlib.metadata.version("pytest").split(".")[:2]))
if sys.version_info >= (3, 14) and have < (8, 4):
    print("pytest>=8.4,<9")
elif sys.version_info >= (3, 10) and have < (7, 4):
    print("pytest>=7.4,<8")' 2>/dev/null) || return 0
  [ -n "$wanted" ] || return 0
  "$uv" pip install --quiet --python .venv/bin/python --override "$scratch/never.txt" "$wanted" 'py>=1.11'
}

# UNWANTED OPTION... Installs what uv.lock pins, but not the project, the UNWANTED names or what only they need.
install_locked() {
  unwanted=$1 skipping=''
  shift
  if ! find_uv; then
    .venv/bin/python -m pip install --quiet uv
    uv=.venv/bin/uv
  fi
  leave_out=--prune
  [ "${1:-}" != --all-packages ] || leave_out=--no-emit-package # uv cannot prune a whole workspace
  exporting='export --quiet --frozen --no-hashes --no-emit-local'
  for name in $unwanted; do
    exporting="$exporting $leave_out $name"
  done
  if [ -n "$unwanted" ]; then
    "$uv" $exporting "$@" >"$scratch/locked.txt"
    for name in $(sed -n 's/^name = "\([a-z0-9-]*\)".*/\1/p' uv.lock); do
      grep -q "^$name[= ]" "$scratch/locked.txt" || skipping="$skipping --no-install-package $name"
    done
  fi
  "$uv" sync --quiet --frozen --inexact --no-install-local --python .venv/bin/python $skipping "$@" 2>/dev/null && return
  # uv will not sync to a Python that the lock does not cover, and fetches only from the addresses in the lock.
  "$uv" $exporting "$@" >"$scratch/locked.txt"
  "$uv" pip install --quiet --python .venv/bin/python --no-deps -r "$scratch/locked.txt"
}

install_pytest_if_missing() {
  python3 -I -c 'import pytest' 2>/dev/null && return
  python3 -m venv .venv
  .venv/bin/python -m pip install --quiet pytest
}

# NAME REQUIREMENT... Keeps what builds the project, so that each task need not fetch it. It is not importable.
keep_build_tools() {
  own=$1
  shift
  case "$*" in *hatchling* | *pdm*) set -- "$@" editables ;; esac
  set -- --quiet --target "$build_tools" installer "$@"
  if [ -n "${uv:-}" ]; then
    "$uv" pip install --python .venv/bin/python "$@"
  else
    .venv/bin/python -m pip install "$@"
  fi
  if ls "$build_tools" | tr 'A-Z_.' 'a-z--' | grep -q "^${own:-?}-[0-9].*dist-info$"; then
    rm -rf "$build_tools"
  fi
}

# FOLDER. Each task pays for this step, and starting pip would be most of it.
install_without_pip() {
  python=$PWD/.venv/bin/python wheels=$(mktemp -d "$scratch/wheels-XXXXXX")
  export PATH="$PATH:$build_tools/bin" PYTHONPATH="$build_tools"
  cat >"$scratch/build_editable.py" <<'END'
import os, pkgutil, sys, tomllib
settings = {}
if os.path.exists("pyproject.toml"):
    settings = tomllib.load(open("pyproject.toml", "rb")).get("build-system", {})
sys.path[:0] = settings.get("backend-path", [])
pkgutil.resolve_name(settings.get("build-backend", "setuptools.build_meta:__legacy__")).build_editable(sys.argv[1])
END
  cd "$1" && "$python" "$scratch/build_editable.py" "$wheels" && cd "$scratch" &&
    "$python" -m installer --no-compile-bytecode "$wheels"/*.whl
}

# FOLDER OPTION... Installs the project so that edits to its source take effect.
install_project() {
  if [ -d "$build_tools" ] && [ "${2:-}" = --no-deps ]; then
    (install_without_pip "$1") >/dev/null 2>&1 && return
  fi
  set -- -m pip install --quiet --ignore-requires-python --editable "$@"
  if [ -d "$build_tools" ]; then
    PATH=$PATH:$build_tools/bin PYTHONPATH=$build_tools .venv/bin/python "$@" --no-build-isolation --no-index \
      >/dev/null 2>&1 && return
  fi
  .venv/bin/python "$@"
}

# NAME ARGUMENT... Adds packages to a start. The test runner stays as it is, and NAME is never installed.
add_python_packages() {
  own=$1
  shift
  if [ ! -x .venv/bin/python ]; then
    # The start uses the sandbox's own Python, whose packages must stay in view.
    python3 -c 'import sys; print(*filter(None, sys.path), sep="\n")' >"$scratch/outside.pth"
    python3 -m venv .venv
    packages=$(echo "$PWD"/.venv/lib/python*/site-packages)
    cp "$scratch/outside.pth" "$packages/"
    # A command such as `pytest` still starts that Python.
    keep_variable PYTHONPATH "${PYTHONPATH:+$PYTHONPATH:}$packages"
  fi
  .venv/bin/python -I -m pip list --format freeze 2>/dev/null | tr 'A-Z_' 'a-z-' >"$scratch/before.txt"
  grep -E "^(pytest|pluggy)==" "$scratch/before.txt" >"$scratch/runner.txt" || true
  [ "$1" != --only-binary ] || set -- "$@" --constraint "$scratch/runner.txt"
  .venv/bin/python -I -m pip install --quiet --retries 2 "$@"
  [ -z "$own" ] || grep -q "^$own==" "$scratch/before.txt" || remove_release "$own"
}
