"""What an agent finds around its task, from the command line: git, services, and its limits."""

import json

import pytest
from support.engine import PYTHON_IMAGE, REDIS_IMAGE, use_engine
from support.provider import bash, steps
from support.services import ask_redis
from support.workspace import TOUCH

from scorecard.files.store import FolderStore
from scorecard.suite import load_suite, seal

REDIS = {"cache": {"command": "redis-server", "ready": "redis-cli ping"}}


def said(space, row):
    return [event["text"] for event in space.events(row, "result")]


def patched(space, row):
    lines = space.file(row, "changes.patch").read_text(encoding="utf-8").splitlines()
    return [line.split(" b/")[1] for line in lines if line.startswith("diff --git")]


@pytest.mark.parametrize("backend", ["bubblewrap", "local", "docker"])
def test_the_start_is_a_clean_repository_that_is_no_part_of_the_changes(space, backend):
    use_engine()
    files = {"notes.txt": "start\n", ".gitignore": "build/\n"}
    setup = "mkdir -p node_modules/x build && touch node_modules/x/a build/old made"
    task = TOUCH | {"files": files, "setup": setup, "verify": "test -e build/new && git diff --quiet made"}
    if backend == "docker":
        task["image"] = PYTHON_IMAGE
    look, work = "git status --short; git log --format=%s; git ls-files", "echo end >notes.txt; touch build/new"
    row = space.attempt(task, look, work, "git diff | tail -n 2", "git commit -qam mine", flags=["--backend", backend])
    assert said(space, row) == [
        "Initial commit\n.gitignore\nmade\nnotes.txt",
        "(no output)",
        "-start\n+end",
        "(no output)",
    ]
    assert (row["outcome"], row["changed_files"], patched(space, row)) == ("pass", 1, ["notes.txt"])
    assert set(json.loads(space.file(row, "changes.json").read_bytes())["files"]) == {"notes.txt", "build/new"}


@pytest.mark.parametrize("backend", ["bubblewrap", "local"])
def test_a_start_with_its_own_history_keeps_it(space, backend):
    setup = "git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm Theirs"
    row = space.attempt(TOUCH | {"setup": setup}, "git log --all --format=%s", flags=["--backend", backend])
    assert said(space, row) == ["Theirs"]


def test_a_task_that_is_about_git_gets_no_repository(space):
    row = space.attempt(TOUCH | {"ignore": ["!.git"], "verify": "test -d .git"}, "git init -q")
    assert row["outcome"] == "pass"


@pytest.mark.slow
def test_a_large_start_is_clean_too(space):
    files = {f"src/{number}.txt": f"{number}\n" * 4000 for number in range(400)}
    row = space.attempt(TOUCH | {"files": files}, "git diff-files; git status --short; git ls-files | wc -l")
    assert said(space, row) == ["400"]


def test_the_repository_comes_after_overlay_and_omit(space):
    space.suite(TOUCH | {"files": {"notes.txt": "start\n", "SECRET.md": "the answer\n"}})
    space.write({"notes/AGENTS.md": "Be brief.\n", "lineup.yml": "- {label: a, overlay: ./notes, omit: [SECRET.md]}"})
    space.provider.script = steps(bash("git status --short; git ls-files; grep -ri secret .git"), "Done.")
    (row,) = space.run("--lineup", "lineup.yml")["attempts"]
    assert said(space, row) == ["AGENTS.md\nnotes.txt\n[Exit code 1.]"]


def test_an_older_run_resumes_without_git_and_compare_names_that(space):
    old = space.attempt(TOUCH, "ls -A")
    path = space.folder / "results" / old["run"] / "run.json"
    run = json.loads(path.read_bytes())
    del run["settings"]["git"]
    path.write_text(json.dumps(run), encoding="utf-8")
    rows = space.json("run", "--resume", old["run"], "--repeat", 2)["attempts"]
    assert [said(space, row) for row in rows] == [[".git\nnotes.txt"], ["notes.txt"]]
    new = space.attempt(TOUCH, "true")
    compared = space.json("compare", old["run"], new["run"])
    assert "git" in [each["setting"] for each in compared["differences"]] and compared["pairs"]


def test_the_prompt_states_the_limits(space):
    row = space.attempt(TOUCH | {"timeout": "20m", "max_steps": 17, "command_timeout": 45})
    system = space.events(row, "message")[0]["text"]
    assert "20 minutes" in system and "17 replies" in system and "45 seconds" in system


def test_verification_gets_fresh_services_and_the_logs_are_kept(space):
    services = REDIS | {"files": {"command": "mkdir data; touch data/x; sleep 600", "ready": "test -e data/x"}}
    task = TOUCH | {"services": services, "verify": 'test -e done && [ "$(redis-cli incr visits)" = 1 ]'}
    row = space.attempt(task, "redis-cli incr visits; redis-cli save; touch done data/y")
    assert (row["outcome"], said(space, row), patched(space, row)) == ("pass", ["1\nOK"], ["done"])
    assert "DB saved on disk" in space.file(row, "services.log").read_text(encoding="utf-8")
    assert "=== service cache ===" in space.file(row, "verify.log").read_text(encoding="utf-8")
    space("reverify", row["run"], status=0)


def test_a_service_runs_the_agents_code_and_breaking_it_is_a_failure(space):
    services = {"app": {"command": "sh app.sh", "ready": "test -s /tmp/word"}}
    files = {"app.sh": "echo old >/tmp/word; sleep 600\n"}
    task = TOUCH | {"files": files, "services": services, "verify": "grep new /tmp/word"}
    assert space.attempt(task, "sed -i s/old/new/ app.sh")["outcome"] == "pass"
    row = space.attempt(task, "echo 'echo a typo; exit 2' >app.sh")
    assert (row["outcome"], row["reason"]) == ("fail", "crashed") and "a typo" in row["explanation"]


def test_a_service_that_stops_starting_is_an_error(space):
    broken = space.folder / "broken"
    services = {"app": {"command": f"[ ! -e {broken} ] || exit 4; touch up; sleep 600", "ready": "test -e up"}}
    row = space.attempt(TOUCH | {"services": services}, f"touch done {broken}", flags=["--backend", "local"])
    assert (row["outcome"], row["reason"]) == ("error", "sandbox") and "`app` exited 4" in row["explanation"]


def test_a_check_in_place_finds_the_services_as_the_agent_left_them(space):
    use_engine()
    services = {"cache": {"image": REDIS_IMAGE, "ready": "redis-cli ping"}}
    verify = f'[ "$( {ask_redis("INCR visits")})" = :2 ]'
    task = TOUCH | {"image": PYTHON_IMAGE, "services": services, "verify_in": "same", "verify": verify}
    assert space.attempt(task, ask_redis("INCR visits"), flags=["--backend", "docker"])["outcome"] == "pass"


@pytest.mark.parametrize(
    ("services", "words"),
    [
        ({"db": {"command": "echo no licence; exit 1", "ready": "false"}}, ["`db` exited 1", "no licence"]),
        ({"db": {"image": "postgres:17"}}, ["`db`", "bubblewrap cannot run", "--backend docker"]),
        ({"db": {"ready": "true"}}, ["tasks.yml:", "`db` needs an `image` or a `command`"]),
        ({"db": {"image": "x", "ports": [1]}}, ["unknown key `ports`"]),
        ({"my db": {"image": "x"}}, ["must be named with letters"]),
        (["postgres"], ["must be a mapping of name to service"]),
    ],
)
def test_a_service_that_cannot_work_is_refused_before_the_first_token(space, services, words):
    space.suite(TOUCH | {"services": services, "verify": "manual"})
    output = space("run", *space.provider.flags(), status=2).output
    assert [word for word in words if word not in output] == [] and not space.provider.requests


def test_services_and_platform_show_in_a_dry_run_and_count_for_the_stimulus_alone(space):
    variants = [{}, {"services": None}, {"services": REDIS}, {"platform": "linux/arm64"}]
    space.suite(*(TOUCH | keys | {"id": f"t{number}"} for number, keys in enumerate(variants)))
    shown = space("run", "--agent", "noop", "--dry-run", status=0).output
    assert "cache (a command)" in shown and "linux/arm64" in shown
    plain, empty, served, placed = (seal(spec, FolderStore(space.folder / "objects")) for spec in load_suite().tasks)
    assert plain.stimulus == empty.stimulus and len({plain.stimulus, served.stimulus, placed.stimulus}) == 3
    assert plain.grading == served.grading == placed.grading
