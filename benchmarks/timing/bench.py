"""Runs a runner on the workload, and holds it to having done all of it."""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from scorecard.version import __version__
from timing.measure import Timing, measure
from timing.rig import Engine, open_engine, output
from timing.workload import CALLS, VERIFY, Workload

HERE = Path(__file__).parent
SCORECARD = Path(sys.executable).with_name("scorecard")
_SET_CHILD_SUBREAPER = 36

Command = list[str | Path]


@dataclass(frozen=True)
class Trial:
    timing: Timing
    left: dict[str, int]  # what was still there when the process ended

    @property
    def leftovers(self) -> str:
        return ", ".join(f"{kind}: {number}" for kind, number in self.left.items() if number) or "nothing"


@dataclass(frozen=True)
class Bench:
    folder: Path
    endpoint: subprocess.Popen[str]
    url: str
    engine: Engine | None
    earlier: Path | None = None  # another install's `scorecard`, to run in place of this one

    @property
    def variables(self) -> dict[str, str]:
        """The same for all, with none of the user's keys or settings, and with bytecode caches allowed."""
        path = [*([str(self.engine.client)] if self.engine else []), "/usr/local/bin", "/usr/bin", "/bin"]
        kept = {name: value for name, value in os.environ.items() if name.startswith(("DOCKER_", "XDG_RUNTIME_DIR"))}
        return {
            **kept,
            **(self.engine.variables if self.engine else {}),
            "PATH": os.pathsep.join(path),
            "LANG": "C.UTF-8",
            "HOME": str(self.folder / "home"),
            "SCORECARD_CACHE": str(self.folder / ("earlier-cache" if self.earlier else "cache")),
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or litellm fetches its prices as it is imported
        }

    def workload(self, **size: int) -> Workload:
        return Workload(url=self.url, image=self.engine.image if self.engine else "", **size)

    def time(self, *command: str | Path) -> Timing:
        return measure(command, self.variables, self.folder)

    def trial(self, command: Command, workload: Workload, passed: Callable[[str], int]) -> Trial:
        known = _children()
        with tempfile.TemporaryDirectory(dir=self.folder) as cwd, tempfile.TemporaryDirectory(dir=self.folder) as tmp:
            timing = measure(command, self.variables | {"TMPDIR": tmp}, Path(cwd))
            processes, files = len(_children() - known), len(os.listdir(tmp))
            containers = self.engine.remove_leftovers() if self.engine else 0
            deadline = time.monotonic() + 90
            while _children() - known and time.monotonic() < deadline:  # they would slow the next runner
                time.sleep(0.1)
        planned = len(workload.attempts)
        expected = {"passed": planned, "finished": planned, "requests": planned * (len(CALLS) + 1)}
        if (seen := {"passed": passed(timing.stdout), **self._seen()}) != expected:
            sys.exit(f"`{' '.join(map(str, command))}` did not do the workload: {seen}, and not {expected}.")
        left = {"containers": containers, "processes": processes, "temporary files": files}
        return Trial(replace(timing, stdout=""), left)

    def _seen(self) -> dict[str, int]:
        assert self.endpoint.stdout
        print(file=self.endpoint.stdin, flush=True)
        return dict(json.loads(self.endpoint.stdout.readline()))

    def write_suite(self, workload: Workload) -> Path:
        """Returns its folder, which holds a folder for each task."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for task in workload.suite:
            task.write(folder / task.id)
        tasks = [
            {"id": task.id, "sandbox": task.id, "prompt": task.prompt, "verify": VERIFY} for task in workload.suite
        ]
        (folder / "tasks.yml").write_text(json.dumps(tasks), encoding="utf-8")
        return folder

    def scorecard(self, backend: str, workload: Workload, suite: Path, results: str | Path = "results") -> Trial:
        program = self.earlier or SCORECARD
        command: Command = [program, "run", "--json", "--suite", suite / "tasks.yml", "--results", results]
        command += ["--model", "openai/scripted", "--api-base", self.url, "--backend", backend]
        command += ["--repeat", str(workload.repeat), "--jobs", str(workload.jobs)]
        command += ["--image", workload.image] if backend == "docker" else []
        return self.trial(command, workload, lambda text: json.loads(text)["runs"][0]["counts"]["pass"])

    def versions(self) -> str:
        found = [f"scorecard {__version__}", f"litellm {version('litellm')}"]
        if self.engine:
            found.append(f"Docker {self.engine.api.version()['Version']} ({self.engine.api.info()['Driver']})")
        with suppress(FileNotFoundError):
            found.append(output("bwrap", "--version"))
        return ", ".join(found)


@contextmanager
def open_bench(*, with_docker: bool) -> Iterator[Bench]:
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # what outlives a runner becomes a child, and is counted
    with ExitStack() as stack:
        engine = stack.enter_context(open_engine()) if with_docker else None
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="benchmark-")))
        (folder / "home").mkdir()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        endpoint = stack.enter_context(subprocess.Popen([sys.executable, HERE / "endpoint.py"], **pipes))
        assert endpoint.stdout
        yield Bench(folder, endpoint, endpoint.stdout.readline().strip(), engine)


def _children() -> set[int]:
    """The living ones, without the engine's shims, which detach themselves from it."""
    found = set()
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            pid, (name, _, rest) = int(file.parent.name), file.read_bytes().rpartition(b")")
            if int(rest.split()[1]) == os.getpid() and not os.waitpid(pid, os.WNOHANG)[0] and b"-shim" not in name:
                found.add(pid)
    return found
