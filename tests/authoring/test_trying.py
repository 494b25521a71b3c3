import subprocess
import sys

import pexpect
import pytest
from support.workspace import TOUCH


def tried(space, commands, *flags):
    process = space.spawn("try", "touch", *flags, stdin=subprocess.PIPE)
    shown, said = process.communicate(commands)
    return process.returncode, shown, said


def test_piped_work_is_verified_and_saved_and_hidden_files_stay_hidden(space):
    space.suite(TOUCH)
    space.write({"rubrics/touch/hidden/secret.txt": "hidden"})
    status, shown, _ = tried(space, "ls\nsleep 1000 &\necho made > done", "--save", "right/mine")
    assert status == 0
    assert TOUCH["prompt"] in shown and "notes.txt" in shown and "secret.txt" not in shown
    assert shown.splitlines()[-1].startswith("pass: ")
    assert "+made" in (space.folder / "rubrics/touch/right/mine.patch").read_text()


def test_output_comes_before_the_input_ends_and_a_failure_exits_1(space):
    space.suite(TOUCH)
    with space.spawn("try", "touch", stdin=subprocess.PIPE) as process:
        process.stdin.write("echo $((6 * 7))\n")
        process.stdin.flush()
        assert "42\n" in iter(process.stdout.readline, "")
        process.stdin.write("exit 0\n")
        process.stdin.flush()
        assert process.stdout.read().startswith("fail: ")
        assert process.wait() == 1


def test_a_terminal_gets_a_shell(space):
    space.suite(TOUCH)
    shell = pexpect.spawn(sys.executable, ["-m", "scorecard", "try", "touch"], encoding="utf-8", timeout=120)
    shell.expect("your work is verified")
    shell.sendline("test -t 0 && touch done; exit")
    shell.expect("pass: ")
    shell.expect(pexpect.EOF)
    assert shell.wait() == 0


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["tuch"], "Did you mean `touch`?"),
        (["touch", "--save", "mine"], "right/NAME or wrong/NAME"),
        (["touch", "--save", "right/../../x"], "right/NAME or wrong/NAME"),
        (["touch", "--save", "wrong/old"], "already there"),
        (["essay"], "written answer"),
    ],
)
def test_a_mistake_is_refused_before_any_work(space, words, expected):
    space.suite(TOUCH, TOUCH | {"id": "essay", "verify": "manual"})
    space.write({"rubrics/touch/wrong/old.sh": "true"})
    assert expected in space("try", *words, status=2).output
