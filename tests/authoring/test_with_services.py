"""A task whose tests need a server, from the commit that it is mined from to a shell in its final tree."""

import subprocess

from support.histories import Project
from support.terminal import Screen

from scorecard.authoring.mining import evidence

SUITE = "defaults:\n  services:\n    cache: {command: redis-server, ready: redis-cli ping}\ntasks: []\n"
VISIT = "def visit():\n    import os\n    return int(os.popen('redis-cli incr visits').read())"


def test_mine_try_and_open_each_start_fresh_services(space, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_ROUNDS", 2)
    project = Project(tmp_path_factory.mktemp("code") / "calc")
    project.grow("Count visits", VISIT, "visit", "first: calc.visit() == 1")
    space.write({"tasks.yml": SUITE})
    (task,) = space.json("mine", project.folder, status=0)["tasks"]
    assert task["to_fix"] == 1

    process = space.spawn("try", task["id"], stdin=subprocess.PIPE)
    shown, _ = process.communicate(f"cat >>calc.py <<'END'\n{VISIT}\nEND\nredis-cli incrby visits 4321\n")
    assert "4321" in shown
    assert shown.splitlines()[-1].startswith("pass: ")

    space("run", "--agent", "reference", "--repeat", 1, status=0)
    with Screen("open", f"{task['id']}/1") as screen:
        screen.wait_for("as the agent left it")
        screen.press("python3 -c 'import calc; print(calc.visit() * 5678)'\r", "\n5678")
        assert screen.finish("exit\r") == 0
