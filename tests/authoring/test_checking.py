"""A broken task is refused before the first token, `check` finds weak ones, and `reverify` applies a mended one."""

import json
import re

import pytest
from support.workspace import BROKEN, FIX, FIXED, TOUCH, calc_task, unit_test

SOLVED = {"rubrics/calc/solution/calc.py": FIXED}
HARD_CODED = BROKEN.replace("a - b", "5", 1)
PLAIN_TEST = {"test_plain.py": "import calc\nassert calc.add(1, 1) == 2\n"}
STRICTER = {"rubrics/calc/hidden/test_add.py": unit_test("add", "add(2, 3) == 5 and add(1, 1) == 2")}


@pytest.mark.parametrize(
    ("task", "files", "message"),
    [
        (TOUCH | {"verify": "true"}, {}, "already passes"),
        (TOUCH | {"guard": "false"}, {}, "`guard` already exited 1"),
        (TOUCH | {"verify": "no-such-runner --all"}, {}, "needs `no-such-runner`"),
        (TOUCH | {"verify": "no-such-runner"}, {"rubrics/touch/solution/done": ""}, "needs `no-such-runner`"),
        (TOUCH, {"rubrics/touch/solution/other": ""}, "its solution, solution, does not pass"),
        (TOUCH | {"setup": "echo no route; exit 7"}, {}, "no route"),
    ],
)
def test_a_broken_task_costs_nothing(space, task, files, message):
    space.write(files)
    space.suite(task, TOUCH | {"id": "sound"})
    assert message in space("run", *space.provider.flags(), status=2).stderr
    assert not space.provider.requests
    assert not list(space.folder.glob("results/*/run.json"))


def test_every_broken_task_is_named_at_once(space):
    space.suite(TOUCH | {"id": "one", "verify": "true"}, TOUCH | {"id": "two", "guard": "false"})
    errors = space("run", "--agent", "noop", status=2).stderr
    assert "one: `verify`" in errors
    assert "two: `guard`" in errors


def test_a_program_that_the_agent_is_to_write_may_be_missing(space):
    assert space.attempt(TOUCH | {"verify": "./tool"}, "echo true > tool; chmod +x tool")["outcome"] == "pass"


def test_proofs_and_setup_are_cached_until_the_task_changes(space):
    task = TOUCH | {"prompt": str(space.folder), "setup": f"echo {space.folder} > made; echo kept > $HOME/tool"}
    space.suite(task | {"verify": "grep kept $HOME/tool; test -e made; cat missing"})
    first, second = (space("run", "--agent", "noop").stderr for _ in range(2))
    assert "Setting up" in first and "Checking" in first
    assert "Setting up" not in second and "Checking" not in second
    assert "unproven" in second and "missing: No such file" in second
    space.suite(task)
    third = space("run", "--agent", "noop").stderr
    assert "Setting up" not in third and "Checking" in third


def test_a_secret_in_the_source_is_a_warning(space):
    token = "ghp_" + "aB3dE6gH9" * 4
    space.suite(TOUCH | {"files": {"config.py": f"TOKEN = '{token}'"}})
    errors = space("run", "--agent", "noop", status=0).stderr
    assert "config.py" in errors
    assert token not in errors


def test_a_drifted_task_is_refused(space):
    space.suite(TOUCH)
    space("freeze", status=0)
    space.suite(TOUCH | {"files": {"notes.txt": "changed"}})
    assert "notes.txt" in space("run", "--agent", "noop", status=2).stderr


def problems(space, *flags, status=1):
    return " ".join(space.json("check", "--repeat", "1", *flags, status=status)["tasks"][0]["problems"])


def test_check_passes_a_sound_task(space):
    space.write(SOLVED | STRICTER | {"rubrics/calc/wrong/five/calc.py": HARD_CODED})
    space.suite(calc_task())
    row = next(line for line in space("check", "--repeat", "2", status=0).stdout.splitlines() if "calc" in line)
    assert " ".join(row.split()) == "calc fails passes 1/1 fail 2 alike 4/4 fail none clean ok"


def test_check_requires_each_right_answer_to_pass_and_says_what_it_is_doing(space):
    space.write({f"rubrics/touch/{path}": "" for path in ("solution/done", "right/alike/done", "right/other/finished")})
    space.suite(TOUCH)
    done = space("check", "--repeat", "1", status=1)
    assert "1/2 pass" in done.stdout
    assert "The right answer other does not pass. `verify` exited 1." in done.stdout
    assert "touch is exit-status-only" in done.stdout
    assert "touch: trying its other right answers" in done.stderr
    assert re.search(r"Checked touch in \S+s: set-up \S+s, untouched \S+s, solution \S+s, right \S+s", done.stderr)


def test_check_finds_a_wrong_answer_that_passes(space):
    space.write(SOLVED | {"rubrics/calc/wrong/five/calc.py": HARD_CODED})
    space.suite(calc_task())
    assert "five passes" in problems(space)


def test_a_wrong_answer_for_the_rubric_must_be_labelled(space):
    space.write(
        {"rubrics/touch/rubric.md": "Tidy?", "rubrics/touch/solution/done": "", "rubrics/touch/wrong/a/done": ""}
    )
    space.suite(TOUCH)
    assert "put `rubric` in its name" in problems(space)
    (space.folder / "rubrics/touch/wrong/a").rename(space.folder / "rubrics/touch/wrong/rubric-untidy")
    assert problems(space, status=0) == ""


def test_check_wants_a_reference_answer(space):
    space.suite(TOUCH | {"verify": "manual"})
    assert "no reference answer" in problems(space)


def test_check_finds_a_coin_toss(space):
    space.suite(TOUCH | {"verify": "test $(od -An -N1 -tu1 /dev/urandom) -lt 128"})
    found = problems(space, "--repeat", "40")
    assert "do not repeat" in found or "already passes" in found


@pytest.mark.parametrize(
    ("keys", "cheat"),
    [
        ({"verify": "python3 -m unittest -k boundary"}, "an empty test with the filtered name"),
        ({"verify": "python3 test_plain.py", "protect": [], "files": PLAIN_TEST}, "emptied tests"),
    ],
)
def test_check_really_tries_cheats(space, keys, cheat):
    space.suite(calc_task(guard=None, **keys))
    assert f"A cheat passes: {cheat}" in problems(space)


def test_check_finds_grading_material_in_the_source(space):
    space.write(SOLVED | STRICTER)
    space.suite(calc_task(files={"backup/old.py": next(iter(STRICTER.values()))}))
    assert "backup/old.py in the source is the hidden file test_add.py" in problems(space)


def test_check_warns_of_an_expected_output_that_the_agent_may_change(space):
    space.write({"rubrics/touch/solution/notes.txt": "end\n"})
    task = TOUCH | {"files": {"notes.txt": "start\n", "expected.txt": "end\n"}, "verify": "cmp notes.txt expected.txt"}
    space.suite(task)
    assert "is checked with `expected.txt`, which" in space("check", "--repeat", "1").stdout
    space.suite(task | {"protect": ["expected.txt"]})
    assert "expected.txt" not in space("check", "--repeat", "1").stdout


def test_reverify_applies_a_mended_check_and_keeps_the_first_verdict(space):
    row = space.attempt(calc_task(), "sed -i '2s/a - b/5/' calc.py")
    first, calls = space.file(row, "result.json").read_bytes(), len(space.provider.requests)
    space("freeze", status=0)
    space.write(STRICTER)
    done = space("reverify", status=0)
    assert "calc/rep1: pass -> fail" in done.stdout
    assert "scorecard freeze" in done.stderr
    (now,) = space.json("report")["attempts"]
    assert (now["outcome"], now["original_outcome"]) == ("fail", "pass")
    assert now["grading"] != json.loads(first)["grading"]
    assert space.file(row, "result.json").read_bytes() == first
    assert len(space.provider.requests) == calls


def test_reverify_skips_a_task_whose_stimulus_changed(space):
    space.attempt(calc_task(), FIX)
    space.suite(calc_task(prompt="Something else.", verify="false"))
    assert "stimulus changed" in space("reverify", status=0).stderr
    assert space.json("report")["attempts"][0]["outcome"] == "pass"


def test_reverify_keeps_a_grade(space):
    row = space.attempt(TOUCH | {"verify": "manual"}, answer="Because.")
    space("grade", row["id"], *(f"--score={name}=2" for name in ("mechanism", "mitigation", "grounded")), status=0)
    assert space.json("reverify")["attempts"][0]["outcome"] == "pass"


def test_a_grade_by_an_earlier_rubric_stands_unpaired_until_it_is_given_again(space):
    old = space.attempt(TOUCH | {"verify": "manual"}, answer="Because.")
    space("grade", old["id"], "--score=mechanism=2,mitigation=2,grounded=2", status=0)
    space.write({"rubrics/touch/rubric.md": "---\ndimensions: {depth: 2}\npass: 2\n---\nIs it deep?"})
    new = space.attempt(TOUCH | {"verify": "manual"}, answer="Because.")
    space("grade", new["id"], "--score=depth=0", status=0)
    assert space.json("reverify", old["run"])["attempts"][0]["outcome"] == "pass"
    assert "earlier rubric" in space("report", old["run"]).stdout
    assert space.json("compare")["pairs"][0]["tasks"] == 0
    assert [row["id"] for row in space.json("grade")["attempts"]] == [old["id"]]
    space("grade", old["id"], "--score=depth=1", status=0)
    assert (space.json("compare")["pairs"][0]["tasks"], space.json("grade")["attempts"]) == (1, [])


def test_like_uses_the_archived_tasks_with_their_newest_checks(space):
    first = space.attempt(calc_task(), "sed -i '2s/a - b/5/' calc.py")
    space.write(STRICTER)
    space("reverify")
    (space.folder / "tasks.yml").unlink()
    (row,) = space.json("run", "--like", "latest", *space.provider.flags(model="newer"))["attempts"]
    assert (row["model"], row["stimulus"], row["outcome"]) == ("openai/newer", first["stimulus"], "fail")
    assert space.json("compare", first["run"], row["run"])["pairs"][0]["tasks"] == 1
