"""Replays a recorded session through the command line, which is the same before and after the refactoring."""

import inspect
import json
import shlex
import subprocess
import sys
import tempfile
import unittest
from datetime import date
from pathlib import Path

HERE = Path(__file__).resolve().parent


def toolshed(file, arguments):
    command = [sys.executable, "-E", "-B", "-m", "toolshed", "--file", str(file), *shlex.split(arguments)]
    result = subprocess.run(command, cwd=HERE.parent, capture_output=True, encoding="utf-8")
    errors = "".join(f"! {line}\n" for line in result.stderr.splitlines())
    return f"$ {arguments}\n{result.stdout}{errors}[{result.returncode}]\n"


class SameBehaviour(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = Path(folder.name, "shed.json")

    def test_recorded_session(self):
        recorded = (HERE / "session.txt").read_text(encoding="utf-8")
        commands = [line[2:] for line in recorded.splitlines() if line.startswith("$ ")]
        self.assertEqual("".join(toolshed(self.file, command) for command in commands), recorded)
        self.assertEqual(self.file.read_text(encoding="utf-8"), (HERE / "shed.json").read_text(encoding="utf-8"))

    def test_main_keeps_its_signature(self):
        from toolshed.cli import main

        parameters = inspect.signature(main).parameters.values()
        self.assertEqual([(each.name, each.default) for each in parameters], [("argv", None), ("out", None)])

    def test_the_day_defaults_to_today(self):
        before = date.today().isoformat()
        toolshed(self.file, "join Scouts")
        joined = json.loads(self.file.read_text(encoding="utf-8"))["members"]["scouts"]["joined"]
        self.assertIn(joined, [before, date.today().isoformat()])
