"""Each tool, on the host's programs and in an image that has only BusyBox."""

import io
from contextlib import closing

import pytest
from support.conversation import Recorder
from support.engine import BUSYBOX_IMAGE, use_engine

from scorecard.agents import editing
from scorecard.agents.calls import BadCall
from scorecard.agents.tools import SEEN_OUTPUT, Toolbox
from scorecard.protocols import Job, SandboxSpec
from scorecard.sandbox import BackendOptions, open_backend


@pytest.fixture(scope="module", params=["local", "docker"])
def shared_sandbox(request):
    if request.param == "docker":
        use_engine()
    with closing(open_backend(request.param, BackendOptions())) as backend:
        yield backend.start(SandboxSpec(image=backend.pull(BUSYBOX_IMAGE, print) if backend.uses_images else None))


@pytest.fixture
def sandbox(shared_sandbox):
    shared_sandbox.exec("find . -mindepth 1 -delete", timeout=20)
    return shared_sandbox


@pytest.fixture
def use(sandbox):
    toolbox = Toolbox(Job("", sandbox, None, Recorder(), 20))
    return lambda name, **arguments: toolbox.use(name, arguments)


def content(sandbox, name):
    sink = io.BytesIO()
    sandbox.get(f"cat {name}", sink, limit=10**7)
    return sink.getvalue()


@pytest.mark.parametrize("path", ["a.txt", "new/deep/é.txt", "-n", "it's $(touch ran) *.txt", "a=b", "~/note"])
def test_any_name_is_written_edited_and_read(use, path):
    use("write", path=path, content="one\n$HOME `two`\\n")
    use("edit", path=path, old="one", new="& \\1")
    assert use("read", path=path).text == "1\t& \\1\n2\t$HOME `two`\\n\n"
    assert use("glob", pattern="ran").text == "No file matches."


def test_an_edit_keeps_the_mode_the_line_ends_and_other_bytes(use, sandbox):
    use("bash", command=r"printf 'a\r\nb\r\n\377\0\r\n' > s; chmod 755 s; ln -s s link")
    use("edit", path=f"{sandbox.workdir}/link", old="a\nb", new="x\ny\nz")
    assert content(sandbox, "s") == b"x\r\ny\r\nz\r\n\xff\0\r\n"
    assert use("bash", command="[ -x s ] && [ -L link ]").exit_code == 0


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"#\na\r\nb\r\n", "a\nb", "a\nc", b"#\na\r\nc\r\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "new\na\nb\nc\nd", b"new\r\na\r\nb\nc\r\nd\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc\n", "b\nC\n", b"b\nC\r\n"),
        (b"a\nb\r\n", "b", "b\nc", b"a\nb\r\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\n", "a\r\n", "a\n", b"a\nb\n"),
    ],
)
def test_an_edit_matches_either_line_end_and_each_line_keeps_its_own(before, old, new, after):
    assert editing.replace(before, editing.find(before, old.encode()), old.encode(), new.encode()) == after


def test_an_ambiguous_edit_says_where_the_text_is(use):
    use("write", path="a", content="x\ny\n\nx\r\ny\n")
    with pytest.raises(BadCall, match="2 times in a, on lines 1 and 4"):
        use("edit", path="a", old="x\ny", new="z")


def test_an_edit_must_be_unambiguous(use, sandbox):
    use("write", path="a", content="x x")
    for old, message in [("x", "occurs 2 times"), ("y", "does not occur"), ("", "is empty")]:
        with pytest.raises(BadCall, match=message):
            use("edit", path="a", old=old, new="z")
    assert content(sandbox, "a") == b"x x"
    use("edit", path="a", old="x", new="z", all=True)
    assert content(sandbox, "a") == b"z z"


def test_what_is_no_file_is_an_error_and_never_a_hang(use):
    use("bash", command="mkdir folder; mkfifo pipe; head -c 10000001 /dev/zero > big")
    for path in ("missing", "folder", "pipe", "/dev/zero", ""):
        for name, more in (("read", {}), ("edit", {"old": "a", "new": "b"})):
            with pytest.raises(BadCall, match="there is no file"):
                use(name, path=path, **more)
    with pytest.raises(BadCall, match="over 10,000,000 bytes"):
        use("edit", path="big", old="a", new="b")
    with pytest.raises(BadCall, match="directory"):
        use("write", path="folder", content="")
    assert use("grep", pattern="a").text == "No match."


def test_a_long_file_is_read_in_parts_with_nothing_lost(use):
    use("bash", command="seq 1 3000 | sed 's/$/ and some words to fill the line/' > long; touch empty")
    first = use("read", path="long").text.splitlines()
    assert first[-1] == f"[The file goes on. Read on with offset {len(first)}.]"
    assert use("read", path="long", offset=len(first), limit=1).text.startswith(f"{len(first)}\t{len(first)} and")
    assert use("read", path="long", offset=5000).text == "[The file has 3000 lines.]\n"
    assert use("read", path="empty").text == "[The file has 0 lines.]\n"


def test_glob_and_grep(use, sandbox):
    paths = ["a.py", "src/b.py", "src/x/c d.ts", "src/x/e.js", "node_modules/m/f.py", ".git/g.py", "apy"]
    for path in paths:
        use("write", path=path, content="first\n-needle 42\n")

    def found(name, **arguments):
        return use(name, **arguments).text.splitlines()

    assert found("glob", pattern="*.py") == found("glob", pattern="**/[a-f].py") == ["a.py", "src/b.py"]
    assert found("glob", pattern="src/*") == found("glob", pattern=f"{sandbox.workdir}/src/?.py") == ["src/b.py"]
    assert found("glob", pattern="src/**/*.{js,ts}") == ["src/x/c d.ts", "src/x/e.js"]
    assert found("glob", pattern="x/*.js", path="src/") == ["src/x/e.js"]
    assert found("glob", pattern="*", path="node_modules") == ["node_modules/m/f.py"]
    assert found("grep", pattern="-ne+dle [0-9]{2}", glob="*.ts") == ["src/x/c d.ts:2:-needle 42"]
    assert found("grep", pattern=r"needle\s\d+$", path="a.py") == ["a.py:2:-needle 42"]
    assert len(found("grep", pattern="first|absent")) == 5
    assert found("grep", pattern="first", glob="*.rs") == ["No match."]
    with pytest.raises(BadCall, match="there is no nowhere"):
        use("grep", pattern="a", path="nowhere")
    with pytest.raises(BadCall, match="grep"):
        use("grep", pattern="(")


def test_the_model_sees_the_head_and_tail_and_the_archive_more(use):
    result = use("bash", command="seq 1 100000; exit 4")
    assert len(result.text) < SEEN_OUTPUT + 200
    assert result.text.startswith("1\n2\n") and result.text.endswith("100000\n[Exit code 4.]")
    assert "[558895 bytes left out]" in result.text
    assert result.output.split() == [str(n) for n in range(1, 100001)]


def test_binary_output_is_text_of_bounded_size(use):
    assert use("bash", command=r"printf 'a\377\0b'").text == r"a\xff\x00b"
    assert len(use("bash", command="head -c 29000 /dev/zero").text) < SEEN_OUTPUT + 200
