"""Measure how often honest answers get an evidence mark, and how often invented evidence does. See docs/grading.md."""

import re
from collections.abc import Iterable
from pathlib import Path

from tabulate import tabulate

from scorecard.files import tree
from scorecard.files.store import HashingStore
from scorecard.grading.evidence import unfounded
from scorecard.grading.sheet import file_text
from scorecard.suite import TaskSpec, load_suite, seal

HERE = Path(__file__).parent


def written_answers(name: str) -> list[tuple[str, str, str]]:
    """Each answer's task, the text that it invents or nothing, and the answer."""
    text = (HERE / "evidence_answers" / f"{name}.txt").read_text(encoding="utf-8")
    parts = re.split(r"^=== (\S+) ?(.*)\n", text, flags=re.MULTILINE)
    return list(zip(parts[1::3], parts[2::3], parts[3::3], strict=True))


def shipped_answers(tasks: Iterable[str]) -> list[tuple[str, str, str]]:
    """The references and the wrong but honest answers of the shipped suite."""
    files = [(task, path) for task in tasks for path in sorted((HERE.parent / "rubrics" / task).glob("**/*.md"))]
    honest = [(task, path) for task, path in files if path.name != "rubric.md" and "invented" not in path.name]
    return [(task, "", path.read_text(encoding="utf-8")) for task, path in honest]


def evidence_of(task: TaskSpec) -> list[str]:
    store = HashingStore()
    sealed = seal(task, store)
    files = tree.load(sealed.source, store)
    return [sealed.prompt, *(f"{path}\n{file_text(entry, store)}" for path, entry in files.items())]


def main() -> None:
    tasks = [task for task in load_suite(HERE.parent / "tasks.yml").tasks if task.area == "analysis"]
    evidence = {task.id: evidence_of(task) for task in tasks}
    sets = {"tuning": written_answers("tuning") + shipped_answers(evidence), "held-out": written_answers("held-out")}
    rows = []
    for name, answers in sets.items():
        honest, inventing = [], []
        for task, invented, answer in answers:
            marks = [mark.text for mark in unfounded(answer, evidence[task])]
            marked = any(invented in mark for mark in marks)
            (inventing if invented else honest).append(marked)
            if marked != bool(invented):
                print(f"{name}, {task}: " + (f"missed {invented}" if invented else f"wrongly marked {marks}"))
        rows.append([name, *(f"{sum(marked)} of {len(marked)}" for marked in (honest, inventing))])
    print("\n" + tabulate(rows, ["answers", "honest, and marked", "inventing, and marked"], tablefmt="github"))


if __name__ == "__main__":
    main()
