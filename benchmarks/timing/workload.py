"""The tasks and the script that every runner gets. Peers import this too, so it needs the standard library alone."""

import io
import json
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

VERIFY = "python3 -m unittest -q test_total"
# Each shell call, and a word that its output must hold.
CALLS = (
    ("ls", "test_total.py"),
    ("cat total.py", "def total"),
    ("grep -n assert test_total.py", "assertEqual"),
    ("sed -i 's/ - fee/ + fee/' total.py", ""),
    (VERIFY, "OK"),
)
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"  # how mini-swe-agent is told that the work is done

_TEST = """import unittest

from total import total


class TotalTest(unittest.TestCase):
    def test_fee_is_added(self):
        self.assertEqual(total(100), {})
"""


@dataclass(frozen=True)
class Task:
    number: int
    output_bytes: int = 0

    @property
    def id(self) -> str:
        return f"task-{self.number}"

    @property
    def prompt(self) -> str:
        noise = f" Print {self.output_bytes} bytes first." if self.output_bytes else ""
        return f"The fee of {self.number} is taken off the total. It should be added.{noise}"

    @property
    def files(self) -> dict[str, str]:
        code = f"def total(price, fee={self.number}):\n    return price - fee\n"
        return {"total.py": code, "test_total.py": _TEST.format(100 + self.number)}

    def tar(self) -> bytes:
        """The files, under `work/`."""
        sink = io.BytesIO()
        with tarfile.open(fileobj=sink, mode="w") as archive:
            for name, text in self.files.items():
                member = tarfile.TarInfo(f"work/{name}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        return sink.getvalue()

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in self.files.items():
            (folder / name).write_text(text, encoding="utf-8")


@dataclass(frozen=True, kw_only=True)
class Workload:
    url: str
    image: str
    tasks: int
    repeat: int
    jobs: int
    output_bytes: int = 0

    @staticmethod
    def from_arguments() -> "Workload":
        return Workload(**json.loads(sys.argv[1]))

    @property
    def suite(self) -> list[Task]:
        return [Task(number, self.output_bytes) for number in range(1, self.tasks + 1)]

    @property
    def attempts(self) -> list[Task]:
        return self.suite * self.repeat


def report(passed: int) -> None:
    """A runner's last line."""
    print(json.dumps({"passed": passed}))
