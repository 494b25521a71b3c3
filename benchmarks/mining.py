"""Measure `scorecard mine` on any repository, against a bare script, or on a made-up history of any length.

    python benchmarks/mining.py REPOSITORY --bare-setup 'python3 -m venv .venv && .venv/bin/pip install -e . pytest'
    python benchmarks/mining.py --made-up 50000 --count 200 --rounds 1 --verify 'python3 -m unittest'

The bare script has one checkout and one environment, and runs each candidate's own tests before and after it. It runs
the repository's code on this machine, outside any sandbox, so it runs only when --bare-setup is given.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

from scorecard.authoring.mining import evidence
from scorecard.authoring.mining.history import Search
from scorecard.authoring.mining.making import Made, MiningSettings, TaskMaker, open_workshop
from scorecard.authoring.mining.miner import Miner
from scorecard.authoring.mining.rejection import Rejection
from scorecard.cli.mine_display import MiningLines
from scorecard.prepare import SandboxChoice
from scorecard.sandbox.stacks import stack_of

BARE_TIME_LIMIT = 120


class BareScript:
    def __init__(self, repository, folder, setup):
        self.folder = folder
        subprocess.run(["git", "clone", "-q", "--shared", repository, folder], check=True)
        subprocess.run(setup, shell=True, cwd=folder, check=True, stdout=sys.stderr)
        programs = f"{folder}/.venv/bin:{folder}/node_modules/.bin:{os.environ['PATH']}"
        self.env = os.environ | {"PATH": programs}

    def tries(self, commit, tests, command):
        """Return whether the tests pass with a commit and fail without, and the time of each run."""
        passes, after = self._run(command, ["checkout", "-qf", commit.hash])
        present = [path for path in tests if (self.folder / path).exists()]
        lay_tests = ["checkout", "-q", commit.hash, "--", *present]
        passed, before = self._run(command, ["checkout", "-qf", commit.parents[0]], lay_tests)
        return passes and not passed, [after, before]

    def _run(self, command, *git_commands):
        began = time.monotonic()
        for words in git_commands:
            subprocess.run(["git", *words], cwd=self.folder, capture_output=True, check=False)
        limited = ["timeout", str(BARE_TIME_LIMIT), "bash", "-c", command]
        done = subprocess.run(limited, cwd=self.folder, env=self.env, capture_output=True, check=False)
        return done.returncode == 0, time.monotonic() - began


class MeasuredMiner(Miner):
    """Tries one candidate at a time. The bare script follows it at once, so that both meet the same load."""

    def __init__(self, workshop, count, bare, cache):
        super().__init__(workshop, Search(), count)
        self.workshop, self.bare, self.cache = workshop, bare, cache
        self.rows = []
        self.has_read_all = False
        self.first_tried_at = None
        self.run_times = []
        self.shared_layers = set()
        self.sizes = {}
        self.run_checks = evidence.run_checks
        evidence.run_checks = self.timed_run

    def timed_run(self, start, changes):
        stacks = stack_of(start.spec.files) + stack_of(start.spec.home)
        self.shared_layers |= {layer.key for layer in stacks if layer.is_shared}
        began = time.monotonic()
        try:
            return self.run_checks(start, changes)
        finally:
            self.run_times.append(time.monotonic() - began)

    def _untried(self):
        yield from super()._untried()
        self.has_read_all = not self._is_over

    def _try(self, display, named):
        self.first_tried_at = self.first_tried_at or time.monotonic()
        self.run_times = []
        size, shared = self.cache_megabytes(), len(self.shared_layers)
        began = time.monotonic()
        candidate, fate = super()._try(display, named)
        if self._is_over:  # it was cut short by Ctrl-C
            return candidate, fate
        row = {
            "commit": candidate.commit.hash,
            "fate": "proven" if isinstance(fate, Made) else fate.reason,
            "seconds": time.monotonic() - began,
            "load": os.getloadavg()[0],
            "runs": self.run_times,
            "added_mb": self.cache_megabytes() - size,
            "shares_an_install": len(self.shared_layers) == shared,
            "memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        }
        if self.bare:
            try:
                maker = TaskMaker(self.workshop, candidate, "bare", lambda doing: None)
                tried = self.bare.tries(candidate.commit, maker.blueprint.hidden, maker.commands().near)
                row["bare_valid"], row["bare_runs"] = tried
            except Rejection:
                pass
        self.rows.append(row)
        with self.cache.with_name("candidates.jsonl").open("a") as record:
            print(json.dumps(row), file=record)
        return candidate, fate

    def cache_megabytes(self):
        """An entry of the cache never changes, so each is measured once."""
        entries = set(self.cache.glob("*/*"))
        self.sizes |= {path: megabytes(path) for path in entries - self.sizes.keys()}
        return sum(self.sizes[path] for path in entries)


def megabytes(path):
    sizes = subprocess.run(["du", "-sk", path], capture_output=True, text=True, check=True).stdout
    return int(sizes.split()[0]) / 1024


def made_up_history(folder, commits):
    """One commit in four adds a function and its test, and the others change a note."""

    def data(text):
        return f"data {len(text)}\n{text}\n"

    stream = []
    for number in range(commits):
        files = {"notes.md": f"{number}\n", "tests/__init__.py": ""}
        if number % 4 == 1:
            part = f"part{number % 50}"
            files[f"{part}.py"] = f"def value():\n    return {number}\n"
            files[f"tests/test_{part}.py"] = (
                f"import unittest, {part}\nclass T(unittest.TestCase):\n"
                f"    def test_{number}(self):\n        assert {part}.value() == {number}\n"
            )
        stream.append(f"commit refs/heads/main\ncommitter test <test@localhost> {1_500_000_000 + number} +0000\n")
        stream.append(data(f"Make the value {number}"))
        stream += [f"M 644 inline {path}\n{data(text)}" for path, text in files.items()]
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input="".join(stream).encode(), check=True)
    return folder


def figures(miner, began):
    rows = miner.rows
    proven = [row for row in rows if row["fate"] == "proven"]
    found = {
        "fates": Counter(row["fate"] for row in rows),
        "is_all_that_history_holds": miner.has_read_all,
        "minutes": round(sum(row["seconds"] for row in rows) / 60, 1),
        "seconds_to_first_candidate": miner.first_tried_at and round(miner.first_tried_at - began, 1),
        "load_average": round(statistics.mean(row["load"] for row in rows), 1),
        "cache_mb": round(miner.cache_megabytes()),
        "candidates_that_installed": sum(not row["shares_an_install"] for row in rows),
        "peak_memory_mb_by_tasks": {n: round(proven[n - 1]["memory_mb"]) for n in (20, 200) if n <= len(proven)},
    }
    if further := [row["added_mb"] for row in proven[1:] if row["shares_an_install"]]:
        found["mb_for_a_further_task"] = {
            "median": round(statistics.median(further), 1),
            "most": round(max(further), 1),
        }
    if valid := [row for row in rows if row.get("bare_valid")]:
        kept = [row for row in valid if row["fate"] in ("proven", "unfair")]
        both = [row for row in kept if len(row["runs"]) >= 2]
        ours, bare = sum(sum(row["runs"][:2]) for row in both), sum(sum(row["bare_runs"]) for row in both)
        found["kept_of_bare_valid"] = f"{len(kept)} of {len(valid)}"
        found["seconds_a_run"] = {"mine": round(ours / len(both) / 2, 2), "bare": round(bare / len(both) / 2, 2)}
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", nargs="?", type=Path)
    parser.add_argument("--made-up", type=int, metavar="COMMITS", help="mine a made-up history of this length")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--bare-setup", metavar="COMMAND", help="makes the bare script's one environment")
    parser.add_argument("--verify", metavar="COMMAND", help="as for `scorecard mine`")
    parser.add_argument(
        "--rounds", type=int, default=evidence.MOST_ROUNDS, help="the most times that tests are repeated"
    )
    parser.add_argument("--backend", default="bubblewrap")
    parser.add_argument("--setup-network", choices=["default", "host"])
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the suite, the cache and a line for each candidate"
    )
    flags = parser.parse_args()
    if not (flags.repository or flags.made_up):
        parser.error("give a repository, or --made-up")
    evidence.MOST_ROUNDS = flags.rounds
    with tempfile.TemporaryDirectory(prefix="scorecard-mining-") as scratch:
        folder = (flags.keep or Path(scratch)).absolute()
        (folder / "cache").mkdir(parents=True)
        os.environ["SCORECARD_CACHE"] = str(folder / "cache")
        repository = flags.repository
        if flags.made_up:
            with ProcessPoolExecutor(1) as elsewhere:  # so that it adds nothing to this process's memory
                repository = elsewhere.submit(made_up_history, folder / "made-up", flags.made_up).result()
        bare = None
        if flags.bare_setup is not None:
            bare = BareScript(repository, Path(scratch) / "bare", flags.bare_setup)
        choice = SandboxChoice(backend=flags.backend, setup_network=flags.setup_network)
        display, began = MiningLines(), time.monotonic()
        recipe = MiningSettings(suite=folder / "suite/tasks.yml", sandbox=choice, verify=flags.verify)
        with open_workshop(repository, recipe, None, display.say) as workshop:
            miner = MeasuredMiner(workshop, flags.count, bare, folder / "cache")
            with suppress(KeyboardInterrupt):  # the figures so far are still printed
                miner.run(display, jobs=1)
        print(json.dumps(figures(miner, began), indent=2))


if __name__ == "__main__":
    main()
