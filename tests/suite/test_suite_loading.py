import dataclasses
import json
import re

import jsonschema
import pytest
import yaml
from support.suite_files import ROOT, TASK, contents, problems, sealed, write

from scorecard.errors import SuiteError, UsageError
from scorecard.records import Task
from scorecard.suite import builtin_path, load_suite, read_yaml, select
from scorecard.suite.load import BUILTINS, schema

EVERY_KEY = """\
repeat: 2
prices:
  openai/x: {input: 1, cached: 0.1, cache_write: 1.25, output: 1e1}
defaults: {area: bugfix, timeout: 1h30m, guard: make old}
tasks:
  - id: a
    title: Café
    visibility: Private
    prompt: |
      Fix it.
    sandbox: .\\code\\app
    verify: make test
    regression_test: make new
    protect: [./Makefile, tests\\unit]
    read_only: no
    image: busybox:stable
    setup: make deps
    workdir: /app/
    verify_in: same
    network: yes
    env: {DEBUG: true, PORT: 080, EMPTY: }
    memory: 1.5 GiB
    cpus: 0.5
    command_timeout: 90s
    verify_timeout: 45
    max_steps: "7"
    budget: 2
"""


def test_every_key_is_read(tmp_path):
    (task,) = sealed(tmp_path, EVERY_KEY, {"code/app/x": "x"})
    expected = Task(
        id="a",
        area="bugfix",
        title="Café",
        visibility="private",
        prompt="Fix it.\n",
        verify="make test",
        guard="make old",
        regression_test="make new",
        verify_in="same",
        protect=("/Makefile", "tests/unit"),
        image="busybox:stable",
        setup="make deps",
        workdir="/app",
        network=True,
        env={"DEBUG": "true", "PORT": "080", "EMPTY": ""},
        memory=3 << 29,
        cpus=0.5,
        timeout=5400,
        command_timeout=90,
        verify_timeout=45,
        max_steps=7,
        budget=2,
    )
    assert dataclasses.replace(task, source=None, ignore=(), stimulus=None, grading=None, exemptions=None) == expected
    suite = load_suite(tmp_path)
    assert (suite.repeat, suite.lock_path) == (2, tmp_path / "tasks.lock")
    assert suite.prices == {"openai/x": {"input": 1, "cached": 0.1, "cache_write": 1.25, "output": 10}}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_suite_reads_the_same_however_it_was_saved(tmp_path, encoding):
    clean = sealed(tmp_path, EVERY_KEY, {"code/app/x": "x"})
    assert sealed(tmp_path, EVERY_KEY.replace("\n", "\r\n").encode(encoding)) == clean


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_byte_order_mark_is_refused_with_the_remedy(tmp_path, encoding):
    assert "UTF-8" in str(problems(tmp_path, TASK.encode(encoding)))


@pytest.mark.parametrize("typed", ["no", "on", "1.10", "012", "1_000", "1e3", "2024-13-45", "null", "true"])
def test_text_stays_as_typed(tmp_path, typed):
    (task,) = sealed(tmp_path, f"- id: {typed}\n  prompt: {typed}\n  verify: {typed}\n  files:\n    {typed}: 1.10\n")
    assert (task.id, task.prompt, task.verify, contents(task.source)) == (typed, typed, typed, {typed: b"1.10"})


def test_manual_in_any_case_is_read_only(tmp_path):
    (task,) = sealed(tmp_path, TASK.replace("make test", "Manual"))
    assert task.manual and task.read_only and task.rubric is None


def test_anchors_merge_and_null_takes_a_default_back(tmp_path):
    text = "defaults: {guard: g, files: {}}\ntasks:\n- &a {id: a, prompt: p, verify: v}\n"
    first, second = sealed(tmp_path, text + "- {id: b, <<: *a, guard: null, sandbox: s}\n", {"s/x": "x"})
    assert (first.guard, second.id, second.guard, second.prompt) == ("g", "b", None, "p")
    assert contents(second.source) == {"x": b"x"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TASK.replace("verify", "verfy"), "3: task `a`: unknown key `verfy`. Did you mean `verify`?"),
        (TASK + "  verify: x\n", "5: task `a`: duplicate key `verify`, first given on line 3"),
        (TASK.replace("  verify", "\tverify"), "3: this line is indented with a tab"),
        (f"```yaml\n{TASK}```\n", "1: this line is a Markdown fence"),
        (f"repeat:\xa02\ntasks:\n{TASK}", "1: a no-break space follows the `:`"),
        ("", "1: the file is empty"),
        ("# soon\n---\n", "1: the file is empty"),
        ("[]", "1: the suite has no tasks"),
        ("words", "1: the file must be a list of tasks"),
        ("id: a\nprompt: p\n", "1: a suite is a list"),
        (TASK + TASK.replace("id: a", "id: A"), "5: task `A`: the id `A` at tasks.yml:5 repeats `a` at tasks.yml:1"),
        (TASK + TASK, "5: task `a`: the id `a`"),
        (TASK.replace("id: a", "id: ../x"), "1: task `../x`: `id` must start with a letter"),
        (TASK.replace("id: a", 'id: "a\\n"'), "1: task `a\n`: `id` must start with a letter"),
        (TASK.replace("id: a", "id: Notes.md"), "1: task `Notes.md`: the id `Notes.md` is the name of a file"),
        (TASK.replace("id: a", "area: b"), "1: task 1: `id` is missing"),
        (TASK.replace("  files: {x.py: x}\n", ""), "1: task `a`: `sandbox` or `files` is missing"),
        (TASK.replace("make test", ""), "3: task `a`: `verify` must be a shell command, not nothing"),
        (TASK.replace("make test", "! grep x y"), "3: YAML reads `!` as a tag"),
        (TASK.replace("Fix it.", "Fix: it"), "2: not valid YAML"),
        (TASK.replace("Fix it.", "Fix \x1b"), "2: YAML does not allow the character '\\x1b'"),
        (TASK + "  ignore: [*build]\n", "5: `*build` is an alias"),
        (TASK + "---\n" + TASK, "6: a second YAML document"),
        (TASK + "  sandbox: .\n", "4: task `a`: give `sandbox` or `files`, not both"),
        (TASK + "  hidden: tasks.yml\n", "5: task `a`: `hidden`: tasks.yml is not a folder"),
        (TASK + "  solution: fix.patch\n", "5: task `a`: `solution`: there is no file or folder fix.patch"),
        (TASK + "  timeout: 0s\n", "5: task `a`: `timeout` must be a time above zero"),
        (TASK + "  timeout: 5ms\n", "5: task `a`: `timeout` must be a time above zero"),
        (TASK + "  memory: 512\n", "5: task `a`: `memory` must be a size like `512m`"),
        (TASK + "  cpus: .nan\n", "5: task `a`: `cpus` must be a number"),
        (TASK + "  budget: 0,50\n", "5: task `a`: `budget` must be a number of USD above zero, like 0.50, not `0,50`"),
        (TASK + "  verify_in: new\n", "5: task `a`: `verify_in` must be `fresh` or `same`, not `new`"),
        (TASK + "  workdir: /app/..\n", "5: task `a`: `workdir` must be an absolute folder"),
        (TASK + "  env: {A B: c}\n", "5: task `a`: `env` must name variables"),
        (TASK.replace("x.py", "../x"), "4: task `a`: `files`: `../x` must be a file inside"),
        (TASK.replace("x.py: x", "a: x, a/b: y"), "4: task `a`: `files`: `a/b` clashes"),
        ("prices: {m: {input: 1}}\ntasks:\n" + TASK, "1: `output` is missing"),
        ("defaults: {id: x}\ntasks:\n" + TASK, "1: `id` cannot have a default"),
        ("include: [builtin:quik]\n", "1: `include`: There is no builtin:quik"),
        ("include: [more.yml]\n", "1: `include`: there is no file more.yml"),
        ("include: [tsaks/*.yml]\n", "1: `include`: there is no folder tsaks"),
        ("include: [tasks.yml]\n", "1: `include`: `tasks.yml` leads back"),
    ],
)
def test_a_problem_names_its_place(tmp_path, text, expected):
    (problem,) = problems(tmp_path, text)
    assert problem.startswith(f"tasks.yml:{expected}")


def test_all_problems_come_at_once(tmp_path):
    text = "include: [more.yml, torn.yml]\nrepat: 3\ntasks:\n- {id: a, prompt: p, verify: v, sandbox: cod, cpus: x}\n"
    found = problems(tmp_path, text, {"code/x": "", "more.yml": "- id: b\n  files: {}\n", "torn.yml": "- [\n"})
    assert [problem.split(": ")[0] for problem in found] == [
        *("tasks.yml:2", "tasks.yml:4", "tasks.yml:4", "more.yml:1", "more.yml:1", "torn.yml:2")
    ]
    assert "there is no folder cod. Did you mean `code`?" in "".join(found)


def bomb(leaf, levels):
    rows = [f"  k{n + 1}: &n{n + 1} [{', '.join([f'*n{n}'] * 10)}]" for n in range(levels)]
    return "\n".join([f"defaults:\n  k0: &n0 {leaf}", *rows])


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: "#" * 20_000_001, "20 MB"),
        (lambda: "- {}\n" * 10_001, "10,000 tasks"),
        (lambda: "[" * 100_000, "100 levels"),
        (lambda: "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)), "100 levels"),
        (lambda: bomb("x", 12), "1,000,000 nodes"),
        (lambda: bomb("x" * 100_000, 5), "200 MB of text"),
        (lambda: "&a [*a]", "no finished anchor"),
        (lambda: TASK + "  ignore: [" + "[], " * 1000 + "]", "stopped after 200 problems"),
    ],
)
def test_a_limit_is_named(tmp_path, make, limit):
    assert limit in problems(tmp_path, make())[-1]


def test_included_files_keep_their_paths_and_take_the_defaults(tmp_path):
    files = {
        "tasks/b.yml": "- {id: b, prompt: p, sandbox: ../code}\n",
        "tasks/c.yml": "prices: {m: {input: 1, output: 2}}\ndefaults: {verify: own}\ntasks: [{id: c, prompt: p}]\n",
        "code/x": "x",
        "rubrics/b/hidden/t": "t",
    }
    text = "include: [tasks/*.yml, tasks/b.yml, '*.yml']\ndefaults: {verify: shared, sandbox: code}\n"
    b, c = sealed(tmp_path, text, files)
    assert (b.verify, c.verify, b.source, contents(b.hidden)) == ("shared", "own", c.source, {"t": b"t"})
    assert list(load_suite(tmp_path).prices) == ["m"]


def test_a_task_replaces_a_built_in_one_and_leaves_the_rest_alone(tmp_path):
    text = "include: builtin:quick\ndefaults: {timeout: 5}\ntasks:\n" + TASK.replace("id: a", "id: div-by-zero")
    mine, *rest = sealed(tmp_path, text)
    assert (mine.id, mine.timeout, mine.hidden, mine.solution) == ("div-by-zero", 5, None, None)
    assert rest == sealed(builtin_path("quick").parent)[1:]


def test_other_repeated_ids_across_files_are_refused(tmp_path):
    files = {"1.yml": TASK, "2.yml": TASK}
    assert "at 2.yml:1 repeats `a` at 1.yml:1" in problems(tmp_path, "include: [1.yml, 2.yml]\n", files)[0]
    assert "ignore case" in problems(tmp_path, "include: [1.yml]\ntasks:\n" + TASK.replace("id: a", "id: A"))[0]


def test_a_missing_suite_says_how_to_get_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SuiteError, match=r"no suite at tasks\.yml.*scorecard init"):
        load_suite()
    with pytest.raises(SuiteError, match="Did you mean `builtin:quick`"):
        load_suite("quick")


@pytest.mark.parametrize("name", BUILTINS)
def test_an_editor_accepts_the_built_in_suites(name):
    jsonschema.validate(yaml.safe_load(builtin_path(name).read_text(encoding="utf-8")), schema())
    assert load_suite(f"builtin:{name}").name == f"builtin:{name}"


def test_the_manual_has_every_key():
    page = (ROOT / "docs/suite.md").read_text(encoding="utf-8")
    documented = {key for cell in re.findall(r"(?m)^\| (`[^|]+) \|", page) for key in re.findall(r"`(\w+)`", cell)}
    assert documented >= {*schema()["properties"], *schema()["$defs"]["keys"]["properties"]}


def test_select():
    tasks = [Task(id="fix-01", area="bugfix"), Task(id="fix-02", area="feature"), Task(id="why", area="analysis")]
    assert select(tasks, (), ()) == tasks
    assert select(tasks, ["why", "fix-0[1]"], ()) == [tasks[0], tasks[2]]
    assert select(tasks, ["fix-*"], ["feature"]) == [tasks[1]]
    with pytest.raises(UsageError, match=r"`wyh`. Did you mean `why`.*\n.*`bugfx`. Did you mean `bugfix`"):
        select(tasks, ["fix-01", "wyh"], ["bugfx"])
    with pytest.raises(UsageError, match="both"):
        select(tasks, ["why"], ["bugfix"])


def test_other_files_are_read_by_their_own_schema(tmp_path):
    rules = {"additionalProperties": False, "properties": {"name": {"type": "string"}, "params": {"type": "object"}}}
    path = write(tmp_path, {"a.yml": "name: 1.10\nparams: {t: 0.5, n: 3, on: true, say: no, q: '3'}\n"}) / "a.yml"
    params = {"t": 0.5, "n": 3, "on": True, "say": "no", "q": "3"}
    assert json.dumps(read_yaml(path, rules)) == json.dumps({"name": "1.10", "params": params})
    write(tmp_path, {"a.yml": "nmae: x\nparams: []\n"})
    with pytest.raises(
        SuiteError, match=r":1: unknown key `nmae`. Did you mean `name`.*\n.*:2: `params` must be a map"
    ):
        read_yaml(path, rules)
