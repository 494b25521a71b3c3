"""Measure how often honest answers get an evidence mark, and how often invented evidence does. See docs/grading.md."""

import re
from pathlib import Path

from tabulate import tabulate

from scorecard.grading.evidence import unfounded
from scorecard.suite import load_suite

HERE = Path(__file__).parent


def main() -> None:
    tasks = {task.id: task for task in load_suite(HERE.parent / "tasks.yml").tasks}
    parts = re.split(r"^=== (\S+) ?(.*)\n", (HERE / "evidence_answers.txt").read_text(encoding="utf-8"), flags=re.M)
    answers = list(zip(parts[1::3], parts[2::3], parts[3::3], strict=True))
    for name in sorted({name for name, _, _ in answers}):
        shipped = sorted((HERE.parent / "rubrics" / name).glob("**/*.md"))
        honest = [path for path in shipped if path.name != "rubric.md" and "invented" not in path.name]
        answers += [(name, "", path.read_text(encoding="utf-8")) for path in honest]

    marked: dict[str, list[bool]] = {"honest": [], "invents evidence": []}
    for name, invented, answer in answers:
        folder = tasks[name].sandbox
        assert folder is not None
        files = [path for path in folder.rglob("*") if path.is_file() and not {"target", "__pycache__"} & {*path.parts}]
        evidence = [f"{path.relative_to(folder)}\n{path.read_text(encoding='utf-8')}" for path in files]
        marks = [mark.text for mark in unfounded(answer, [tasks[name].settings["prompt"], *evidence])]
        hit = any(invented in mark for mark in marks)
        marked["invents evidence" if invented else "honest"].append(hit)
        if hit != bool(invented):
            print(f"{name}: missed {invented}" if invented else f"{name}: wrongly marked {marks}")
    rows = [(kind, len(hits), sum(hits), f"{sum(hits) / len(hits):.0%}") for kind, hits in marked.items()]
    print("\n" + tabulate(rows, ["answers", "count", "marked", "rate"], tablefmt="github"))


if __name__ == "__main__":
    main()
