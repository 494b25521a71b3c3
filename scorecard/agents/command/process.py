"""A command agent's program in its sandbox.

It runs on streams, and not as one command with a time-out, because the attempt's clock stops during rate limits.
"""

from __future__ import annotations

import secrets
import shlex
import threading
from collections.abc import Callable, Mapping

from scorecard.agents.command.vendors import MAX_EVENT
from scorecard.gateway.relay import lines
from scorecard.protocols import KEPT_OUTPUT, Output, Sandbox, Stream
from scorecard.util.head_and_tail import HeadAndTail

MAX_VARIABLE = 120_000  # Linux starts no program that has a variable of over 128 KiB

# A mark ends each stream, since processes that the program leaves behind may hold them open.
_LAUNCH = """\
mkfifo {folder}/errors 2>/dev/null
exec 2>{folder}/errors
$(command -v setsid) "$(command -v bash || command -v sh)" {folder}/start.sh {port} </dev/null
status=$?
echo "{mark}$status" >&2
echo "{mark}$status"
"""

_START = """\
echo $$ >{folder}/pid
{exports}
export SCORECARD_API_BASE="http://127.0.0.1:$1" PATH="$SCORECARD_TOOLS/bin:$PATH"
export no_proxy="127.0.0.1${{no_proxy:+,$no_proxy}}" NO_PROXY="127.0.0.1${{NO_PROXY:+,$NO_PROXY}}"
if [ -d "$SCORECARD_TOOLS/python" ]; then
    export PATH="$SCORECARD_TOOLS/python/bin:$PATH" PYTHONPATH="$SCORECARD_TOOLS/python${{PYTHONPATH:+:$PYTHONPATH}}"
fi
mkdir "$SCORECARD_STATE"
exec "$(command -v bash || command -v sh)" {folder}/command
"""


def program_files(command: str, prompt: str, variables: Mapping[str, str], folder: str) -> dict[str, bytes]:
    """What `Program` needs to find in `folder`."""
    given = prompt.encode("utf-8", "replace")
    variables = {**variables, "SCORECARD_PROMPT_FILE": f"{folder}/prompt", "SCORECARD_STATE": f"{folder}/state"}
    if len(given) <= MAX_VARIABLE:
        variables["SCORECARD_PROMPT"] = prompt.replace("\0", "")
    exports = "\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items())
    start = _START.format(folder=shlex.quote(folder), exports=exports)
    return {"prompt": given, "command": command.encode(), "start.sh": start.encode("utf-8", "replace")}


class StreamCapture:
    """The head and tail of a stream, up to the mark."""

    def __init__(self, stream: Stream, mark: bytes, on_line: Callable[[bytes], None] | None = None) -> None:
        self.stream = stream
        self.status: int | None = None
        self.ended = threading.Event()
        self._kept = HeadAndTail(KEPT_OUTPUT)
        threading.Thread(target=self._read, args=(mark, on_line), name="program", daemon=True).start()

    def text(self) -> str:
        return Output(0, *self._kept.parts()).text()

    def _read(self, mark: bytes, on_line: Callable[[bytes], None] | None) -> None:
        for line in lines(self.stream, MAX_EVENT):
            if not self.ended.is_set():  # what comes later is read too, so that its writer is not held up
                data, marked, status = line.partition(mark)
                self._kept.write(data)
                if on_line:
                    on_line(data)
                if marked:
                    self.status = int(status) if status.strip().isdigit() else None
                    self.ended.set()
        self.ended.set()


class Program:
    def __init__(self, sandbox: Sandbox, folder: str, port: int, on_line: Callable[[bytes], None] | None) -> None:
        self._sandbox = sandbox
        self._folder = folder = shlex.quote(folder)
        mark = f"ended-{secrets.token_hex(8)}:"
        self.errors = StreamCapture(sandbox.spawn(f"mkfifo {folder}/errors; cat {folder}/errors"), mark.encode())
        launch = _LAUNCH.format(folder=folder, port=port, mark=mark)
        self.output = StreamCapture(sandbox.spawn(launch), mark.encode(), on_line)

    def end(self) -> None:
        """Kill the program if it still runs. A sandbox that has died raises its error here."""
        try:
            if self.output.status is None:
                kill = f'read -r pid <{self._folder}/pid && {{ kill -KILL "-$pid" || kill -KILL "$pid"; }}'
                self._sandbox.exec(kill, timeout=60)
                self.output.ended.wait(2)
            self.errors.ended.wait(2)
        finally:
            self.output.stream.close()
            self.errors.stream.close()
