"""scorecard beside Inspect AI, mini-swe-agent and the floors. docs/benchmarks.md has the method."""

import json
import random
import statistics
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import click
from timing.bench import HERE, SCORECARD, Bench, Trial, open_bench
from timing.measure import describe_machine, met, peak, print_table, seconds
from timing.rig import peer_python, say
from timing.workload import Workload

INSPECT, MINI = "0.3.298", "2.4.6"
EARLIER = "earlier-"
AT_ONCE = 0.25  # seconds
ENOUGH_ROUNDS = 10  # resampling fewer gives too narrow an interval


@dataclass(frozen=True)
class Runner:
    title: str
    script: tuple[str, ...] = ()  # none for scorecard, whose name here ends in its backend's
    requirements: tuple[str, ...] = ()


RUNNERS = {
    "docker": Runner("scorecard on Docker"),
    "earlier-docker": Runner("the earlier release on Docker"),
    "bubblewrap": Runner("scorecard on bubblewrap"),
    "earlier-bubblewrap": Runner("the earlier release on bubblewrap"),
    "inspect": Runner(f"Inspect AI {INSPECT}", ("with_inspect.py",), (f"inspect-ai=={INSPECT}", "openai")),
    "mini": Runner(f"mini-swe-agent {MINI}", ("with_mini.py",), (f"mini-swe-agent=={MINI}",)),
    "floor-exec": Runner("floor: Docker, an exec for each call", ("floors.py", "exec")),
    "floor-shell": Runner("floor: Docker, an attached shell", ("floors.py", "shell")),
    "floor-bare": Runner("floor: the same, with no network set-up", ("floors.py", "bare")),
    "floor-bubblewrap": Runner("floor: bubblewrap", ("floors.py", "bubblewrap")),
}
IMPORTS = {
    "`import litellm`": ("pass", "import litellm"),
    "litellm's import, as scorecard does it": ("from scorecard.provider import warm_up", "warm_up()"),
}
OWN_IMPORT = list(IMPORTS)[1]
HELP, CLICK, FIRST_LINE = "`scorecard --help`", '`python -c "import click"`', "the first line of progress"


def warmed_up(bench: Bench, name: str, workload: Workload, earlier: Path | None) -> Callable[[], Trial]:
    """An untimed run fills the caches: bytecode, pages, and scorecard's checks before the first token."""
    runner = RUNNERS[name]
    if not runner.script:
        if name.startswith(EARLIER):
            bench = replace(bench, earlier=earlier)
        backend, suite = name.removeprefix(EARLIER), bench.write_suite(workload)
        bench.scorecard(backend, replace(workload, repeat=1), suite)
        return partial(bench.scorecard, backend, workload, suite)
    python = peer_python(name, runner.requirements) if runner.requirements else sys.executable

    def run(size: Workload) -> Trial:
        command = [python, HERE / runner.script[0], json.dumps(asdict(size)), *runner.script[1:]]
        return bench.trial(command, size, lambda text: json.loads(text.splitlines()[-1])["passed"])

    run(replace(workload, tasks=1, repeat=1))
    return partial(run, workload)


def race(
    bench: Bench, names: list[str], workload: Workload, rounds: int, earlier: Path | None
) -> dict[str, list[Trial]]:
    runs = {}
    for name in names:
        say(f"Warming up {name}.")
        runs[name] = warmed_up(bench, name, workload, earlier)
    trials: dict[str, list[Trial]] = {name: [] for name in names}
    for turn in range(rounds):
        for name in names[::-1] if turn % 2 else names:
            trials[name].append(trial := runs[name]())
            say(f"Round {turn + 1}, {name}: {trial.timing.seconds:.1f} s")
    return trials


def start_up(bench: Bench, rounds: int) -> dict[str, float]:
    found = {}
    for title, (before, statement) in IMPORTS.items():
        code = f"import time; {before}; began = time.perf_counter(); {statement}; print(time.perf_counter() - began)"
        found[title] = statistics.median(float(bench.time(sys.executable, "-c", code).stdout) for _ in range(rounds))
    pairs = [(bench.time(SCORECARD, "--help"), bench.time(sys.executable, "-c", "import click")) for _ in range(11)]
    return found | dict(zip((HELP, CLICK), map(seconds, zip(*pairs, strict=True)), strict=True))


def runner_row(name: str, trials: list[Trial]) -> list[str]:
    timings = [trial.timing for trial in trials]
    return [
        RUNNERS[name].title,
        f"{seconds(timings):.1f}",
        f"{min(each.seconds for each in timings):.1f} to {max(each.seconds for each in timings):.1f}",
        f"{statistics.median(each.machine_cpu for each in timings):.1f}",
        f"{peak(timings):.0f}",
        max(trials, key=lambda trial: sum(trial.left.values())).leftovers,
    ]


def beside_earlier(name: str, trials: dict[str, list[Trial]]) -> list[str]:
    """Compares the two releases round by round, since the machine's speed drifts less within a round."""
    pairs = zip(trials[name], trials[EARLIER + name], strict=True)
    ratios = [now.timing.seconds / earlier.timing.seconds for now, earlier in pairs]
    draw = random.Random(0)
    resampled = [statistics.geometric_mean(draw.choices(ratios, k=len(ratios))) for _ in range(10_000)]
    low, *_, high = statistics.quantiles(resampled, n=40)
    return [
        name,
        f"{statistics.geometric_mean(ratios):.3f}",
        f"{low:.3f} to {high:.3f}" if len(ratios) >= ENOUGH_ROUNDS else f"needs {ENOUGH_ROUNDS} rounds",
        f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}",
    ]


def aims(took: dict[str, float]) -> list[tuple[str, str, str]]:
    """Those whose two sides were both run."""
    if "docker" in took:
        took = took | {"docker alone": took["docker"] - took[OWN_IMPORT]}
    aside = "on Docker, litellm's import aside, at most 1.3 times"
    ratios: list[tuple[str, str, str, Callable[[float], bool]]] = [
        ("on Docker, faster than mini-swe-agent", "mini", "docker", lambda ratio: ratio > 1),
        ("on Docker, 5 times as fast as Inspect AI", "inspect", "docker", lambda ratio: ratio >= 5),
        (f"{aside} the attached-shell floor", "docker alone", "floor-shell", lambda ratio: ratio <= 1.3),
        (f"{aside} that floor with no network set-up", "docker alone", "floor-bare", lambda ratio: ratio <= 1.3),
        ("on bubblewrap, 10 times as fast as Inspect AI", "inspect", "bubblewrap", lambda ratio: ratio >= 10),
        ("`--help` in under 3 times click's import", HELP, CLICK, lambda ratio: ratio < 3),
    ]
    rows = [
        (aim, f"{took[above] / took[below]:.2f} times", met(holds(took[above] / took[below])))
        for aim, above, below, holds in ratios
        if above in took and below in took
    ]
    if first := took.get(FIRST_LINE):
        rows.append((f"{FIRST_LINE} within {AT_ONCE} s", f"{first:.2f} s", met(first <= AT_ONCE)))
    return rows


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--runner", "chosen", type=click.Choice(list(RUNNERS)), multiple=True, help="Repeatable. [default: all]")
@click.option("--rounds", type=click.IntRange(1), default=3, help="Timed runs of each runner.")
@click.option("--tasks", type=click.IntRange(1), default=8)
@click.option("--repeat", type=click.IntRange(1), default=4)
@click.option("--jobs", type=click.IntRange(1), default=4)
@click.option(
    "--earlier",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="The `scorecard` program of an earlier release, to race too.",
)
def main(chosen: tuple[str, ...], rounds: int, tasks: int, repeat: int, jobs: int, earlier: Path | None) -> None:
    names = [name for name in RUNNERS if name in (chosen or RUNNERS)]
    if not earlier:
        if any(name.startswith(EARLIER) for name in chosen):
            raise click.UsageError("Name the earlier release's program with --earlier.")
        names = [name for name in names if not name.startswith(EARLIER)]
    machine = describe_machine()
    with open_bench(with_docker=any("bubblewrap" not in name for name in names)) as bench:
        trials = race(bench, names, bench.workload(tasks=tasks, repeat=repeat, jobs=jobs), rounds, earlier)
        own = [trial for name in names if name in ("docker", "bubblewrap") for trial in trials[name]]
        starts = start_up(bench, rounds) if own else {}
        print(f"{machine}; {bench.versions()}.")
    if own:
        starts[FIRST_LINE] = statistics.median(trial.timing.first_line or trial.timing.seconds for trial in own)
    print(f"{tasks} tasks by {repeat}, {jobs} jobs, rounds: {rounds}. Every runner passed all {tasks * repeat}.\n")
    headers = ["runner", "seconds", "range", "machine's CPU seconds", "peak MiB", "left behind"]
    print_table(headers, [runner_row(name, trials[name]) for name in names])
    headers = ["backend", "time, as a share of the earlier release's", "95% interval", "rounds in which it was quicker"]
    print_table(headers, [beside_earlier(name, trials) for name in names if EARLIER + name in names])
    print_table(["start-up", "seconds"], [(title, f"{value:.3f}") for title, value in starts.items()])
    took = {name: seconds(trial.timing for trial in trials[name]) for name in names}
    print_table(["aim", "measured", ""], aims(took | starts))
    if untidy := [trial.leftovers for trial in own if any(trial.left.values())]:
        sys.exit(f"scorecard left something behind: {untidy[0]}.")


if __name__ == "__main__":
    main()
