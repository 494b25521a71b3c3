"""Suites on disk, for these tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from scorecard.errors import SuiteError
from scorecard.files import tree
from scorecard.files.store import HashingStore
from scorecard.suite import load_suite, seal

ROOT = Path(__file__).parents[2]
STORE = HashingStore()
TASK = "- id: a\n  prompt: Fix it.\n  verify: make test\n  files: {x.py: x}\n"


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def sealed(folder, text=None, files=None):
    write(folder, ({} if text is None else {"tasks.yml": text}) | (files or {}))
    return [seal(spec, STORE) for spec in load_suite(folder).tasks]


def problems(folder, text, files=None):
    with pytest.raises(SuiteError) as caught:
        sealed(folder, text, files)
    return [problem.replace(f"{folder}/", "") for problem in caught.value.problems]


def contents(ref):
    return {path: STORE.read(entry.digest) for path, entry in tree.load(ref, STORE).items() if entry.digest}


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True, encoding="utf-8").stdout.strip()


def commit(folder, files, message="Start"):
    write(folder, files)
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)


def scorecard(folder, *arguments):
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "scorecard", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")
