"""The workload as an Inspect AI task, with its `bash` tool and its Docker sandbox."""

import json
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import sandbox
from workload import VERIFY, Workload, report

# What Inspect writes for a task that has no Compose file.
SERVICE = {"command": "tail -f /dev/null", "init": True, "network_mode": "none", "stop_grace_period": "1s"}


@scorer(metrics=[accuracy()])
def verified() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        done = await sandbox().exec(["bash", "-c", VERIFY])
        return Score(value=CORRECT if done.success else INCORRECT)

    return score


def main() -> None:
    workload = Workload.from_arguments()
    service = SERVICE | {"image": workload.image, "x-local": True, "working_dir": "/work"}
    compose = Path("compose.yaml").resolve()
    compose.write_text(json.dumps({"services": {"default": service}}), encoding="utf-8")
    task = Task(
        dataset=[Sample(each.prompt, id=each.id, files=each.files) for each in workload.suite],
        solver=[use_tools(bash()), generate()],
        scorer=verified(),
        sandbox=("docker", str(compose)),
        epochs=workload.repeat,
    )
    model = get_model("openai-api/scripted/scripted", base_url=workload.url, api_key="unused")
    [log] = eval(task, model=model, max_samples=workload.jobs, max_sandboxes=workload.jobs, display="none")
    if log.error:
        raise SystemExit(log.error.traceback)
    # The log's header is enough, and reading its samples back would be charged to Inspect.
    report(round(log.results.scores[0].metrics["accuracy"].value * log.results.completed_samples))


if __name__ == "__main__":
    main()
