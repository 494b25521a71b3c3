"""The workload on mini-swe-agent's default agent and Docker environment, in threads as in its own batch runner."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from minisweagent.agents.default import DefaultAgent
from minisweagent.environments.docker import DockerEnvironment
from minisweagent.models.litellm_model import LitellmModel
from workload import SUBMIT, VERIFY, Task, Workload, report


def attempt(workload: Workload, number: int, task: Task) -> bool:
    sandbox = DockerEnvironment(image=workload.image, cwd="/work", run_args=["--rm", "--network", "none"])
    writes = (f"printf %s {shlex.quote(text)} >{name}" for name, text in task.files.items())
    sandbox.execute({"command": "; ".join(writes)})
    endpoint = {"api_base": workload.url, "api_key": "unused"}
    model = LitellmModel(model_name="openai/scripted", model_kwargs=endpoint, cost_tracking="ignore_errors")
    templates = {"system_template": f"When you are done, run `{SUBMIT}`.", "instance_template": "{{task}}"}
    agent = DefaultAgent(model, sandbox, output_path=Path(f"{number}.traj.json"), **templates)
    submitted = agent.run(task.prompt)["exit_status"] == "Submitted"
    return submitted and sandbox.execute({"command": VERIFY})["returncode"] == 0  # dropping it starts its clean-up


def main() -> None:
    workload = Workload.from_arguments()
    with ThreadPoolExecutor(workload.jobs) as pool:
        report(sum(pool.map(partial(attempt, workload), range(len(workload.attempts)), workload.attempts)))


if __name__ == "__main__":
    main()
