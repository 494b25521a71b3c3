"""A user's folder: a suite to write, the command line to type, and a scripted model to answer."""

import json
import subprocess
import sys
import time

import yaml
from click.testing import CliRunner

from scorecard.cli import scorecard
from support.provider import bash, steps

BROKEN = "def add(a, b):\n    return a - b\n\n\ndef sub(a, b):\n    return a - b\n"
FIXED = BROKEN.replace("a - b", "a + b", 1)
FIX = "sed -i '2s/a - b/a + b/' calc.py"
# The quickest task there is: no interpreter starts.
TOUCH = {
    "id": "touch",
    "files": {"notes.txt": "start\n"},
    "prompt": "Make a file named done.",
    "verify": "test -e done",
}
DOLLAR_A_TOKEN = {"scripted": {"input": 0, "output": 1_000_000}}


def unit_test(name, claim):
    head = "import unittest\nfrom calc import *\n\n\nclass Calc(unittest.TestCase):\n"
    return f"{head}    def test_{name}(self):\n        assert {claim}\n"


def calc_task(**keys):
    files = {
        "calc.py": BROKEN,
        "test_add.py": unit_test("add", "add(2, 3) == 5"),
        "test_sub.py": unit_test("sub", "sub(5, 3) == 2"),
    }
    commands = {"verify": "python3 -m unittest test_add", "guard": "python3 -m unittest test_sub"}
    task = {"id": "calc", "prompt": "Fix add.", **commands, **keys, "files": files | keys.get("files", {})}
    return {key: value for key, value in task.items() if value is not None}


def put(path, text):
    """A shell command that writes a file."""
    return f"mkdir -p $(dirname {path}) && cat > {path} <<'END'\n{text}\nEND\n"


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Workspace:
    def __init__(self, folder, provider):
        self.folder, self.provider = folder, provider

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")

    def suite(self, *tasks, **top):
        self.write({"tasks.yml": yaml.safe_dump({"tasks": list(tasks), "repeat": 1, **top})})

    def __call__(self, *words, status=None):
        result = CliRunner().invoke(scorecard, [str(word) for word in words], catch_exceptions=False)
        assert status is None or result.exit_code == status, result.output
        return result

    def json(self, *words, status=None):
        result = self(*words, "--json", status=status)
        assert result.stdout, result.output
        return json.loads(result.stdout)

    def run(self, *flags, status=None):
        return self.json("run", *self.provider.flags(), *flags, status=status)

    def attempt(self, task, *commands, answer="Done.", flags=()):
        """The row of one attempt by a model that runs these commands."""
        self.suite(task)
        self.provider.script = steps(*map(bash, commands), answer)
        (row,) = self.run(*flags)["attempts"]
        return row

    def spawn(self, *words, **settings):
        command = [sys.executable, "-m", "scorecard", *words]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, cwd=self.folder, **pipes | settings)

    def file(self, row, name):
        return self.folder / "results" / row["id"] / name

    def events(self, row, kind):
        lines = self.file(row, "transcript.jsonl").read_text(encoding="utf-8").splitlines()
        return [event for event in map(json.loads, lines) if event["type"] == kind]
