"""The real Harbor, installed once in a virtual environment of its own, since it needs a newer Python than we do."""

import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

VERSION = "0.26.0"
FOLDER = Path("/var/tmp/scorecard-rig/harbor")


def harbor_bin():
    """The folder that holds its `harbor` and `python`."""
    FOLDER.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{FOLDER}.lock"):
        if not (FOLDER / VERSION).exists():
            subprocess.run([_newer_python(), "-m", "venv", "--clear", FOLDER], check=True)
            install = ["-m", "pip", "install", "--quiet", "--no-compile", f"harbor=={VERSION}"]
            subprocess.run([FOLDER / "bin/python", *install], check=True)
            (FOLDER / VERSION).touch()
    return FOLDER / "bin"


def _newer_python():
    found = [sys.executable, *sorted(Path.home().glob(".pyenv/versions/3.1[2-9]*/bin/python"))]
    found += filter(None, (shutil.which(f"python3.{minor}") for minor in (12, 13, 14)))
    for python in found:
        if subprocess.run([python, "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]).returncode == 0:
            return python
    raise RuntimeError("Harbor needs Python 3.12 or later. Install one with pyenv, or `uv python install 3.12`.")
