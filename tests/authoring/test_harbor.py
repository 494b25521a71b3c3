import json
import os
import shutil
import subprocess

import pytest
from click.testing import CliRunner
from support.engine import BUSYBOX_IMAGE, PYTHON_IMAGE, docker, use_engine
from support.harbor import harbor_bin
from support.suite_files import ROOT, STORE, TASK, contents, scorecard, sealed, write

from scorecard.authoring.harbor.scripts import verify_script
from scorecard.authoring.harbor.tasks import import_harbor, is_harbor
from scorecard.cli import scorecard as cli
from scorecard.errors import SuiteError
from scorecard.files import tree
from scorecard.files.tar import write_tar
from scorecard.suite import load_suite, seal
from scorecard.verify.results.console import read_summary

PROMPT = "Copy /app/seed.txt to /opt/out.txt.\n"
CHECK = 'if cmp -s seed.txt /opt/out.txt; then r=1; else r=0; fi; echo "$r" > /logs/verifier/reward.txt\n'
FILES = {
    "task.toml": '[agent]\ntimeout_sec = 90.0\n[environment]\nnetwork_mode = "no-network"\n',
    "instruction.md": PROMPT,
    "environment/Dockerfile": f"FROM {BUSYBOX_IMAGE}\nWORKDIR /app\nCOPY seed.txt .\nRUN mkdir -p -m 777 /opt\n",
    "environment/seed.txt": "seed\n",
    "tests/test.sh": f"#!/bin/bash\n{CHECK}",
    "solution/solve.sh": "#!/bin/sh\n. /solution/lib/steps.sh\n",
    "solution/lib/steps.sh": "cp seed.txt /opt/out.txt # é",
}


def imported(tmp_path, files):
    write(tmp_path / "in/a", {path: text for path, text in (FILES | files).items() if text is not None})
    (result,) = import_harbor(tmp_path / "in", tmp_path / "out").imported
    return sealed(tmp_path / "out")[0], " ".join(result.notes)


def outcomes(folder, agent):
    done = scorecard(folder, "run", "--agent", agent, "--repeat", "1", "--backend", "docker", "--json")
    assert done.returncode == 0, done.stderr
    return {row["task"]: (row["outcome"], row["reason"]) for row in json.loads(done.stdout)["attempts"]}


def test_settings_are_carried_over_or_named(tmp_path):
    config = """
        artifacts = ["/x"]
        [task]
        description = "Copy a file"
        [metadata]
        category = "files"
        [agent]
        timeout_sec = 1200.0
        user = "dev"
        [verifier]
        timeout_sec = 30.5
        environment_mode = "separate"
        [environment]
        cpus = 1
        memory_mb = 512
        storage_mb = 100
        workdir = "/srv"
        env = {A = "no", KEY = "${API_KEY}", B = "${B:-b}"}
    """
    task, notes = imported(tmp_path, {"task.toml": config, "instruction.md": f"<!-- canary GUID -->\n\n{PROMPT}"})
    assert (task.prompt, task.title, task.area, task.workdir) == (PROMPT, "Copy a file", "files", "/srv")
    assert (task.timeout, task.verify_timeout, task.cpus, task.memory) == (1200, 30.5, 1, 512 << 20)
    assert (task.env, task.network, task.verify_in, task.solution.kind) == (
        {"A": "no", "B": "b"},
        True,
        "same",
        "script",
    )
    assert set(contents(task.dockerfile.context)) == {"Dockerfile", "seed.txt"}
    for named in ("`artifacts`", "`agent.user`", "`environment.storage_mb`", "API_KEY", "container of their own"):
        assert named in notes
        assert named in (tmp_path / "out/tasks/a.yml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "prompt", ["a: b", " lead\n\ttab \n\n\n", "é\u2028x\n\x1b", "x\n...\n", "x\n\n", "# c\n---\n- d"]
)
def test_a_prompt_stays_as_it_was(tmp_path, prompt):
    task, notes = imported(tmp_path, {"instruction.md": prompt})
    assert (task.prompt, task.network, notes) == (prompt, False, "")


def test_a_prebuilt_image_gets_the_environment_folder(tmp_path):
    config = '[environment]\ndocker_image = "x:1"\nmemory = "1G"\nallow_internet = false\n'
    task, notes = imported(tmp_path, {"task.toml": config, "environment/Dockerfile": None, "solution/solve.sh": None})
    assert (task.image, task.memory, task.network, list(contents(task.source))) == ("x:1", 1 << 30, False, ["seed.txt"])
    assert "/app is used" in notes and "unproven" in notes


def test_the_working_folder_follows_the_last_stage(tmp_path):
    dockerfile = "FROM a AS one\nWORKDIR /one\nFROM b\nWORKDIR /two\nFROM --platform=x one\nworkdir src\n"
    assert imported(tmp_path, {"environment/Dockerfile": dockerfile})[0].workdir == "/one/src"


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"task.toml": "[agent"}, "not valid TOML"),
        ({"task.toml": '[[steps]]\nname = "a"'}, "several steps"),
        ({"task.toml": "[environment]\ngpus = 1"}, "GPU"),
        ({"task.toml": '[environment]\nos = "windows"'}, "not Linux"),
        ({"task.toml": "[environment]\ncpus = -1"}, "`cpus` must be"),
        ({"task.toml": "[environment]\nmemory_mb = 1"}, "`memory` must be"),
        ({"task.toml": "[agent]\ntimeout_sec = nan"}, "`agent.timeout_sec` cannot be nan"),
        ({"task.toml": '[verifier.env]\n"a;b" = "c"'}, "cannot set"),
        ({"task.toml": None, "task.yaml": ""}, "harbor task migrate"),
        ({"instruction.md": "\n"}, "instruction.md is empty"),
        ({"tests/test.sh": None}, "no tests/test.sh"),
        ({"environment/Dockerfile": None}, "neither"),
        ({"environment/docker-compose.yaml": "services: {main: {}, db: {}}"}, "db has no `image`"),
        ({"environment/docker-compose.yaml": "services: {db: {build: ./db}}"}, "db has `build`"),
        ({"environment/docker-compose.yaml": "services: {db: {image: x, volumes: ['./a.sql:/a']}}"}, "`volumes`"),
        ({"environment/docker-compose.yaml": "services: {a: {image: x}, b: {image: x}}"}, "one image twice"),
        ({"environment/docker-compose.yaml": "services: [db]"}, "cannot be read"),
    ],
)
def test_a_task_that_cannot_come_is_named_and_the_rest_do(tmp_path, files, reason):
    write(tmp_path / "in/good", FILES)
    write(tmp_path / "in/bad", {path: text for path, text in (FILES | files).items() if text is not None})
    result = import_harbor(tmp_path / "in", tmp_path / "out")
    assert [task.id for task in (*result.imported, *result.refused)] == ["good", "bad"]
    assert reason in result.refused[0].notes[0]
    assert os.listdir(tmp_path / "out/rubrics") == ["good"]


COMPOSE = """\
services:
  main:
    depends_on: {cache: {condition: service_healthy}}
    environment: [CACHE=cache]
  cache:
    image: ${CACHE_IMAGE:-redis:7}
    command: [redis-server, --save, "", --requirepass, "a$$b"]
    environment: {VERSION: 1.10, WORD: a$$b}
    ports: ["6379:6379"]
    healthcheck: {test: [CMD-SHELL, 'redis-cli -a "$$WORD" ping'], interval: 1s}
"""


@pytest.mark.slow
def test_a_compose_file_that_only_adds_services_comes_and_its_task_is_proven(tmp_path):
    use_engine()
    ask = "(echo 'AUTH a$b'; echo %s; sleep 1) | nc $CACHE 6379"
    files = {
        "environment/docker-compose.yaml": COMPOSE,
        "solution/solve.sh": f"#!/bin/sh\n{ask % 'SET done yes'}\n",
        "tests/test.sh": f"#!/bin/sh\n{ask % 'GET done'} | grep -c yes >/logs/verifier/reward.txt\n",
    }
    write(tmp_path / "in/cached", FILES | files)
    (imported,) = import_harbor(tmp_path / "in", tmp_path / "out").imported
    (service,) = seal(load_suite(tmp_path / "out").tasks[0], STORE).services
    assert (service.image, service.env, imported.notes) == ("redis:7", {"VERSION": "1.10", "WORD": "a$b"}, ())
    done = CliRunner().invoke(cli, ["check", "--suite", str(tmp_path / "out"), "--backend", "docker"])
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize("name", ["instruction.md", "task.toml", "environment/Dockerfile", "tests", "environment"])
def test_a_link_out_of_the_task_is_never_read(tmp_path, name):
    task = write(tmp_path / "a", FILES)
    shutil.move(task / name, tmp_path / "outside")
    (task / name).symlink_to(tmp_path / "outside")
    with pytest.raises(SuiteError, match="Nothing was imported"):
        import_harbor(task, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_suite_is_extended_once(tmp_path):
    for name in ("x/-a b", "y/A-B", "run.json"):
        write(tmp_path / "in" / name, FILES)
    write(tmp_path / "out", {"tasks.yml": TASK})
    assert is_harbor(tmp_path / "in") and is_harbor(tmp_path / "in/run.json/task.toml")
    assert not is_harbor(tmp_path / "out") and not is_harbor(tmp_path / "absent")
    import_harbor(tmp_path / "in", tmp_path / "out")
    assert [task.id for task in sealed(tmp_path / "out")] == ["a", "run.json-2", "a-b", "A-B-2"]
    before = tree.scan(tmp_path / "out", STORE)
    assert len(import_harbor(tmp_path / "in", tmp_path / "out").present) == 3
    assert tree.scan(tmp_path / "out", STORE) == before


def test_the_reward_alone_decides_in_the_least_image(tmp_path):
    cases = {
        "echo 1 > reward.txt; exit 1": 0,
        "printf '1.0\\r\\n' > reward.txt": 0,
        "echo 0.99 > reward.txt": 1,
        "echo nan > reward.txt": 1,
        ": > reward.txt": 1,
        "true": 1,
        """echo '{"style": 0.2, "reward": 1}' > reward.json""": 0,
        """printf '{\\n "a": 1,\\n "b": 1.0\\n}' > reward.json""": 0,
        """echo '{"a": 1, "b": 0}' > reward.json; echo 1 > reward.txt""": 1,
        "echo {} > reward.json": 1,
        '[ "$MODE" = "it\'s" ] && [ ! -e /tests/planted ] && [ -z "$(ls -A /app)" ] && echo 1 > reward.txt': 0,
    }
    samples = [path for path in (ROOT / "tests/data/runner-output").rglob("*") if path.is_file()]
    printed = b"\n".join(path.read_bytes() for path in samples)
    files = {"verify.sh": verify_script({"MODE": "it's"}, keep_tests=False), "tests/printed": printed}
    files |= {f"cases/{n:02}": f"cd /logs/verifier\n{case}\n" for n, case in enumerate(cases)}
    files["cases/99"] = "cat /tests/printed"
    files = {f"app/.hidden/{path}": text for path, text in files.items()}
    with open(tmp_path / "files.tar", "w+b") as archive:
        write_tar(tree.scan(write(tmp_path / "root", files), STORE), STORE, archive)
        archive.seek(0)
        loop = """tar xf - -C /; cd /app; mkdir -p /tests /logs/verifier
            for each in .hidden/cases/*; do
              cp $each .hidden/tests/test.sh; touch /tests/planted; echo 1 > /logs/verifier/reward.txt
              sh .hidden/verify.sh; echo "status $?"
            done"""
        output = docker("run", "--rm", "-i", "--network", "none", BUSYBOX_IMAGE, "sh", "-c", loop, stdin=archive)
    assert [int(line[7:]) for line in output.split("\n") if line.startswith("status ")] == [*cases.values(), 1]
    assert read_summary(printed.decode(errors="replace")) is not None
    assert read_summary(output) is None


def test_an_imported_task_runs_in_a_container_and_never_on_the_host(tmp_path):
    use_engine()
    imported(tmp_path, {"environment/Dockerfile": FILES["environment/Dockerfile"] + "USER 1000\n"})
    assert outcomes(tmp_path / "out", "reference") == {"a": ("pass", None)}
    assert outcomes(tmp_path / "out", "noop") == {"a": ("fail", "verify")}
    refused = scorecard(tmp_path / "out", "run", "--agent", "reference", "--backend", "local")
    assert refused.returncode == 2 and "needs a container" in refused.stderr


def harbor(folder, *arguments):
    env = os.environ | {"HARBOR_TELEMETRY": "0"}
    subprocess.run([harbor_bin() / "harbor", *arguments], cwd=folder, env=env, stdin=subprocess.DEVNULL, check=True)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_tasks_that_harbor_scaffolds(tmp_path):
    use_engine()
    (tmp_path / "in").mkdir()
    usual = ("--task", "--description", "Copy", "--author", "test", "--include-canary-strings")
    harbor(tmp_path / "in", "init", "demo/separate", *usual)
    harbor(tmp_path / "in", "init", "demo/shared", *usual, "--verifier-mode", "shared", "--no-pytest")
    harbor(tmp_path / "in", "init", "demo/steps", *usual, "--steps", "2")

    def extend(path, text):
        path.write_text(path.read_text(encoding="utf-8") + "\n" + text, encoding="utf-8")

    for task in (tmp_path / "in/separate", tmp_path / "in/shared"):
        dockerfile = (task / "environment/Dockerfile").read_text(encoding="utf-8")
        dockerfile = dockerfile.replace("ubuntu:24.04", PYTHON_IMAGE) + "\nCOPY seed.txt .\n"
        write(task / "environment", {"Dockerfile": dockerfile, "seed.txt": "seed\n"})
        extend(task / "instruction.md", PROMPT)
        extend(task / "solution/solve.sh", "cp seed.txt /opt/out.txt\n")
    extend(tmp_path / "in/separate/tests/test_outputs.py", "def test_copy():\n    assert open('/opt/out.txt').read()\n")
    extend(tmp_path / "in/shared/tests/test.sh", CHECK)
    # The scaffold's test.sh passes an option of a reporting plug-in that the image lacks.
    write(
        tmp_path, {"in/separate/tests/conftest.py": "def pytest_addoption(parser):\n    parser.addoption('--ctrf')\n"}
    )

    result = import_harbor(tmp_path / "in", tmp_path / "out")
    assert [task.id for task in result.refused] == ["steps"]
    assert [task.prompt for task in sealed(tmp_path / "out")] == [PROMPT, PROMPT]
    assert outcomes(tmp_path / "out", "reference") == dict.fromkeys(["separate", "shared"], ("pass", None))
    assert outcomes(tmp_path / "out", "noop") == dict.fromkeys(["separate", "shared"], ("fail", "verify"))
