"""Every line of a check can fail it, and a line that is a condition still cannot."""

import subprocess

import pytest

from scorecard.verify.shell_lines import with_every_line_counted


def status(shell, command):
    return subprocess.run([shell, "-ec", with_every_line_counted(command)], capture_output=True).returncode


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize(
    "line",
    [
        "! true",
        "! true # it's a comment",
        "! true; true",
        "! echo x | grep -q x",
        "false && true",
        "false &&\n  true",
        "false \\\n && true",
        "true && ! true",
        "false && (cd /; true)",
        "false && echo exit",
        'test "$(echo "a b")" = c && true 2>&1',
        "for x in 1 2; do ! true; true; done",
        "if true; then\n! true\nfi",
        "cat <<'END'\nit's (\nEND\n! true",
        "! cat <<END\nx\nEND",
        "case a in a) true;; b|c) false;; esac\n! true",
        "f() { true; }\n! f",
        "echo $((1 + 2)) ${x:-y} $#\n! true",
    ],
)
def test_a_failed_line_fails_the_check(shell, line):
    assert status(shell, f"{line}\ntrue") == 1


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize(
    "line",
    [
        "! false",
        "true && true",
        "false && exit 1",
        "false && { echo bad; exit 1; }",
        "false && true || true",
        "! true || true",
        "test -f nothing && . ./nothing",
        "false && x=1",
        "if ! true; then false; fi",
        "if false && true; then false; fi",
        "while ! true; do false; done",
        "for x in 1; do false && echo; true; done",
        "echo '! true\nfalse && true'",
        "cat <<END\n! true\nEND",
        "false && true &",
        "set +e\n! true",
    ],
)
def test_a_condition_or_a_sound_line_does_not(shell, line):
    assert status(shell, f"{line}\ntrue") == 0


@pytest.mark.parametrize("command", ["a && b", "a && b\n", "! a; echo 'open\nb", "! a\n)\nb", '! a; "' + "$(b)" * 60])
def test_a_last_line_and_a_command_that_cannot_be_read_stay_as_written(command):
    assert with_every_line_counted(command) == command
