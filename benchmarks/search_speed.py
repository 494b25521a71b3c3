"""Time `scorecard search` on 10,000 made-up attempts. Prints the table of docs/reading.md."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from scorecard.archive import Archive, AttemptWriter, create_run
from scorecard.records import Attempt, Run, Task, now

RUNS, TASKS, REPEAT, STEPS = 10, 250, 4, 20
SEARCHES = {
    "text in one attempt": ["ZeroDivisionError"],
    "text in every attempt, `--limit 50`": ["passed", "--limit", "50"],
    "`--regex`, in one attempt": ["Zero\\w+Error", "--regex"],
}


def fill(archive: Archive) -> None:
    call = {"id": "a", "name": "bash", "arguments": json.dumps({"command": "pytest -q tests/test_orders.py"})}
    output = "".join(f"tests/test_orders.py::test_case_{n} passed\n" for n in range(40))
    step = [{"type": "reply", "text": "Now the tests.", "calls": [call]}, {"type": "result", "id": "a", "text": output}]
    transcript = "".join(json.dumps(event) + "\n" for event in step * STEPS)
    tasks = tuple(Task(id=f"task-{n}") for n in range(TASKS))
    who = {"model": "made-up", "agent": "full"}
    for _ in range(RUNS):
        run = create_run(archive, Run(id="made-up", created=now(), repeat=REPEAT, tasks=tasks, **who))
        for task in tasks:
            for rep in range(1, REPEAT + 1):
                writer = AttemptWriter(archive, f"{run.id}/{task.id}/rep{rep}")
                archive.transcript_path(writer.id).write_text(transcript, encoding="utf-8")
                writer.finish(Attempt(id=writer.id, run=run.id, task=task.id, rep=rep, outcome="pass", **who))
    writer.event({"type": "result", "text": "ZeroDivisionError"})
    print(f"{RUNS * TASKS * REPEAT:,} transcripts of {len(transcript) / 1000:.0f} kB\n")


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        fill(Archive(Path(folder)))
        for name, arguments in SEARCHES.items():
            command = [sys.executable, "-m", "scorecard", "search", *arguments, "--results", folder]
            before = os.times()
            assert subprocess.run(command, capture_output=True, check=True).stdout
            after = os.times()
            rows.append((name, f"{sum(after[2:4]) - sum(before[2:4]):.1f} s"))
    print(tabulate(rows, ["search", "processor time"], tablefmt="github"))


if __name__ == "__main__":
    main()
