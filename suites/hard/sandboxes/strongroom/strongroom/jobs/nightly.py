"""The jobs that cron runs every night, in their order."""

from dataclasses import dataclass

from strongroom.errors import StoreError
from strongroom.jobs import backup, compact, gc, lifecycle, webhooks


@dataclass(frozen=True)
class Step:
    name: str
    ok: bool
    detail: str


def run(store, vault=None, transport=webhooks.post):
    """Run each job, also when an earlier one has failed."""
    jobs = [
        ("lifecycle", lambda: lifecycle.run(store)),
        ("hooks", lambda: webhooks.deliver(store, transport)),
        ("compact", lambda: compact.compact(store)),
        ("gc", lambda: gc.collect(store)),
    ]
    if vault is not None:
        jobs.append(("backup", lambda: backup.backup(store, vault)))
    steps = []
    for name, job in jobs:
        try:
            steps.append(Step(name, True, str(job())))
        except (StoreError, OSError) as error:
            steps.append(Step(name, False, str(error)))
    return steps
