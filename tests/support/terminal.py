"""The command line as a script meets it, and as a person at a terminal does."""

import json
import os
import sys
import time

import pexpect
import pyte
from click.testing import CliRunner

from scorecard.cli import scorecard


def invoke(*arguments, status=0):
    """Run a command in this process, and check its exit status."""
    result = CliRunner().invoke(scorecard, [str(each) for each in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def invoke_json(*arguments, status=0):
    return json.loads(invoke(*arguments, "--json", status=status).stdout)


class Screen:
    """A command on a real pseudo-terminal, and what a terminal would show of it. `raw` is every byte that it wrote."""

    def __init__(self, *arguments, size=(80, 24), env=None):
        self.raw = b""
        self._screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self._screen)
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES", "NO_COLOR")}
        variables = inherited | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"} | (env or {})
        command = ["-m", "scorecard", *map(str, arguments)]
        self.child = pexpect.spawn(sys.executable, command, dimensions=size[::-1], env=variables)
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.child.close(force=True)

    @property
    def text(self):
        return "\n".join(row.rstrip() for row in self._screen.display)

    def _read(self, seconds):
        try:
            data = self.child.read_nonblocking(65536, seconds)
        except pexpect.TIMEOUT:
            return False
        self.raw += data
        self._stream.feed(data)
        return True

    def wait_for(self, *texts, gone=None):
        """The screen, once it shows all these and is still."""
        deadline = time.monotonic() + 60
        while self._read(0.03) or not all(text in self.text for text in texts) or (gone and gone in self.text):
            assert time.monotonic() < deadline, f"{texts} did not appear in:\n{self.text}"
        return self.text

    def press(self, keys, *texts, gone=None):
        self.child.send(keys)
        return self.wait_for(*texts, gone=gone)

    def resize(self, columns, lines):
        self._screen.resize(lines, columns)
        self.child.setwinsize(lines, columns)

    def finish(self, keys=""):
        """The exit status."""
        self.child.send(keys)
        try:
            while self._read(60):
                pass
        except pexpect.EOF:
            self.child.close()
        return self.child.exitstatus
