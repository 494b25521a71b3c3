"""How scorecard's time and memory grow. docs/benchmarks.md has the method."""

import random
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import click
from timing.bench import SCORECARD, Bench, Trial, open_bench
from timing.measure import Timing, describe_machine, met, print_table
from timing.rig import ROOT, say

from scorecard.archive import Archive

sys.path.insert(0, str(ROOT / "tests"))
from support.archives import add_attempt, add_run, conversation

PARTS = ("attempts", "output", "files", "archive")
BACKENDS = ("docker", "bubblewrap")
JOBS = 4
FILE_BYTES = 10_000
FLAT = 1.2  # memory counts as flat while it grows by less than this
INTERACTIVE = 2.0  # seconds
READINGS = {
    "`list`": ["list"],
    "`report`": ["report"],
    "`report --json`": ["report", "--json"],
    "`search`, text in one attempt": ["search", "ZeroDivisionError"],
    "`search --limit 50`, text in all": ["search", "passed", "--limit", "50"],
    "`search --regex`, in one attempt": ["search", r"Zero\w+Error", "--regex"],
}


@dataclass(frozen=True)
class Scale:
    bench: Bench
    divisor: int

    def of(self, full: int) -> int:
        return max(1, full // self.divisor)

    def attempts(self, backend: str) -> list[str]:
        small = self.bench.workload(tasks=self.of(8), repeat=self.of(4), jobs=JOBS)
        suite = self.bench.write_suite(small)
        self.bench.scorecard(backend, replace(small, repeat=1), suite)
        sizes = (small, replace(small, repeat=10 * small.repeat))
        before, after = (tidy(self.bench.scorecard(backend, size, suite)) for size in sizes)
        return growth(f"attempts, from {len(small.attempts)}", backend, before, after)

    def output(self, backend: str) -> list[str]:
        timings = []
        for size in (self.of(10_000_000), 10 * self.of(10_000_000)):
            workload = self.bench.workload(tasks=1, repeat=self.of(8), jobs=JOBS, output_bytes=size)
            suite = self.bench.write_suite(workload)
            self.bench.scorecard(backend, replace(workload, repeat=1), suite)
            timings.append(tidy(self.bench.scorecard(backend, workload, suite)))
        return growth(f"a command's output, from {self.of(10_000_000) / 1e6:g} MB", backend, *timings)

    def source(self, backend: str, files: int) -> tuple[list[str], Timing]:
        """The first run stores the source and proves the task. Two later ones differ only in their attempts."""
        few, many = JOBS, JOBS + self.of(16)
        workload = self.bench.workload(tasks=1, repeat=few, jobs=JOBS)
        suite = self.bench.write_suite(workload)
        add_files(suite / workload.suite[0].id, files)
        first, short, long = (
            tidy(self.bench.scorecard(backend, replace(workload, repeat=repeat), suite, suite / "results"))
            for repeat in (few, few, many)
        )
        row = [f"{files:,} more files, {files * FILE_BYTES / 1e6:g} MB" if files else "2 files", backend]
        row += [f"{first.seconds:.1f}", f"{short.seconds:.1f}", f"{(long.seconds - short.seconds) / (many - few):.2f}"]
        return [*row, f"{max(each.peak_mib for each in (first, short, long)):.0f}"], long

    def archive(self) -> None:
        tasks = self.of(250)
        shapes = {
            f"{4 * tasks:,} attempts": (1, 4),
            f"{40 * tasks:,} in 10 runs": (10, 4),
            f"{40 * tasks:,} in one run": (1, 40),
        }
        columns = []
        for number, (title, (runs, repeat)) in enumerate(shapes.items()):
            say(f"An archive of {title}.")
            folder = self.bench.folder / f"archive-{number}"
            fill(Archive(folder), runs, tasks, repeat)
            columns.append([self._reading(arguments, folder) for arguments in READINGS.values()])
        rows = [
            [name, *(f"{each.seconds:.1f} s, {each.peak_mib:.0f} MiB" for each in row), met(is_interactive(row))]
            for name, row in zip(READINGS, zip(*columns, strict=True), strict=True)
        ]
        print_table(["command", *shapes, f"within {INTERACTIVE:g} s"], rows)

    def _reading(self, arguments: list[str], folder: Path) -> Timing:
        tries = [self.bench.time(SCORECARD, *arguments, "--results", folder) for _ in range(2)]  # one fills caches
        if "made-up" not in tries[-1].stdout:
            sys.exit(f"`scorecard {' '.join(arguments)}` named no run: {tries[-1].stdout[:500]}")
        return replace(tries[-1], stdout="")


def is_interactive(timings: tuple[Timing, ...]) -> bool:
    return all(each.seconds <= INTERACTIVE for each in timings)


def tidy(trial: Trial) -> Timing:
    if any(trial.left.values()):
        sys.exit(f"scorecard left something behind: {trial.leftovers}.")
    say(f"  {trial.timing.seconds:.1f} s")
    return trial.timing


def growth(what: str, backend: str, before: Timing, after: Timing) -> list[str]:
    time, memory = after.seconds / before.seconds, after.peak_mib / before.peak_mib
    return [
        what,
        backend,
        f"{before.seconds:.1f} to {after.seconds:.1f}",
        f"{time:.1f} times: {met(time <= 10)}",
        f"{before.peak_mib:.0f} to {after.peak_mib:.0f}",
        f"{memory:.2f} times: {met(memory <= FLAT)}",
    ]


def add_files(folder: Path, count: int) -> None:
    """All different, so that storing by digest saves nothing."""
    source = random.Random(count)
    for number in range(count):
        file = folder / f"data/{number // 100}/{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source.randbytes(FILE_BYTES // 2).hex("\n", 40)[:FILE_BYTES], encoding="utf-8")


def fill(archive: Archive, runs: int, tasks: int, repeat: int) -> None:
    """Made-up attempts of 20 steps, through the real writer. Only the last holds the rare word."""
    talk = {"steps": 20, "output": "".join(f"tests/test_orders.py::test_case_{n} passed\n" for n in range(40))}
    outcomes = random.Random(0)
    for number in range(1, runs + 1):
        grid = {f"fix-{n}": "".join(outcomes.choices("PFR", (7, 2, 1), k=repeat)) for n in range(tasks)}
        if number == runs:
            grid["fix-0"] = grid["fix-0"][:-1] + "."
        run = add_run(archive, grid, model="openai/made-up", talk=talk).run
    add_attempt(archive, run, run.tasks[0], repeat, "F", events=conversation(output="ZeroDivisionError"))


def time_runs(scale: Scale, parts: tuple[str, ...], backends: tuple[str, ...]) -> None:
    grown, sources = [], []
    for backend in backends:
        for part, measure in (("attempts", scale.attempts), ("output", scale.output)):
            if part in parts:
                say(f"Ten times the {part} on {backend}.")
                grown.append(measure(backend))
        if "files" in parts:
            say(f"Ten times the files on {backend}.")
            files = scale.of(2000)
            rows, timings = zip(*(scale.source(backend, count) for count in (0, files, 10 * files)), strict=True)
            sources += rows
            grown.append(growth(f"files, from {files:,}", backend, *timings[1:]))
    print_table(["ten times the", "backend", "seconds", "at most linear", "peak MiB", "flat"], grown)
    print_table(["source", "backend", "first run, s", "a later run, s", "each further attempt, s", "peak MiB"], sources)


@click.command(help=__doc__)
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS, help="Repeatable.")
@click.option("--backend", "backends", type=click.Choice(BACKENDS), multiple=True, default=BACKENDS, help="Repeatable.")
@click.option(
    "--shrink", type=click.IntRange(1), default=1, metavar="N", help="Divide every size by this, for a trial."
)
def main(parts: tuple[str, ...], backends: tuple[str, ...], shrink: int) -> None:
    machine = describe_machine()
    with open_bench(with_docker="docker" in backends and set(parts) != {"archive"}) as bench:
        print(f"{machine}; {bench.versions()}.\n", flush=True)
        scale = Scale(bench, shrink)
        time_runs(scale, parts, backends)
        if "archive" in parts:
            scale.archive()


if __name__ == "__main__":
    main()
