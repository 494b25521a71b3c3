"""Measure the reading for fairness on labelled commits of public projects.

    python benchmarks/fairness.py CLONES

CLONES is a folder with a clone of each project below, under its own name. Each commit's message stands as its prompt,
and nothing is run. The labels are model-labelled, from the message and the diff, before any finding was seen.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from scorecard.authoring.fairness import material_of, read_for_fairness
from scorecard.authoring.mining.blueprint import take_apart
from scorecard.authoring.mining.history import candidate_for
from scorecard.files.git import Repository
from scorecard.files.store import FolderStore
from scorecard.suite.defaults import IGNORE

# `wording` is unfair for a name, a text or a reversed expectation, and `behaviour` for what no rule looks for.
LABELS = {
    "andialbrecht/sqlparse": {
        "wording": "8b034273 617b8f6c 115e208b",
        "behaviour": "bf74d8bc 7334ac99 44eacf2e",
        "fair": "53ff44b5",
    },
    "python-poetry/tomlkit": {
        "behaviour": "e6e5d380 5bc89eda",
        "fair": "a766d3a2 1c22797b 94e62fbe 495a42ec f9b4b227 b9d22fb8",
    },
    "gorilla/mux": {"wording": "a659b613", "behaviour": "674ef1c2", "fair": "392c28fe 9c19ed55"},
    "dtolnay/semver": {"wording": "c113ff9d ac1085e3 3365701e", "fair": "f39ca7e5"},
    "yargs/yargs-parser": {
        "wording": "84a401f0",
        "behaviour": "2fb71b2b c5a1db06",
        "fair": "95a9e785 9cec00a6 39154ceb 63810ca1 9db4be81 60e880a8 5a7c46a0 507aaefa 4ca69da4",
    },
    "rack/rack": {
        "wording": "3f003e04 3855d1d2",
        "behaviour": "603b799d 6ed79d9a",
        "fair": "8bf4eb07 f92e0563 1fbcf542 85a7ae09 b7e068e4 ecdce746 d40896dc",
    },
}


def findings_in(repository, revision, scratch):
    candidate = candidate_for(repository, revision)
    parts = take_apart(repository, candidate, IGNORE, scratch / "tasks.yml")
    material = material_of(parts.before.files, parts.hidden, parts.solution, repository.store)
    return read_for_fairness("\n".join(each.message for each in [candidate.commit, *candidate.branch]), material)


def main(clones):
    commits, flagged = Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for project, labels in LABELS.items():
            repository = Repository(Path(clones, project.partition("/")[2]), FolderStore(Path(scratch)))
            for label, revisions in labels.items():
                for revision in revisions.split():
                    findings = findings_in(repository, revision, Path(scratch))
                    commits[label] += 1
                    if findings:
                        flagged[label] += 1
                    for finding in findings:
                        print(f"{project} {revision} ({label}) {finding}", flush=True)
    for label, number in commits.items():
        print(f"{label}: {flagged[label]} of {number} commits have a finding")


if __name__ == "__main__":
    main(*sys.argv[1:])
