import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorecard.errors import SuiteError
from scorecard.files import tree
from scorecard.files.patches import apply_patch, render, render_patch
from scorecard.files.store import HashingStore
from scorecard.records import Entry

STORE = HashingStore()
PATCH = b"--- a/app.py\n+++ b/app.py\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"
APP = {"app.py": b"one\ntwo\nthree\n"}


def tree_of(files):
    return tree.tidy({path: tree.file_entry(data, STORE) for path, data in files.items()})


def applied(files, patch):
    return {path: STORE.read(entry.digest) for path, entry in apply_patch(tree_of(files), patch, STORE).items()}


def git(folder, *arguments, stdin=None):
    command = ["git", "-c", "core.autocrlf=false", *arguments]
    return subprocess.run(command, cwd=folder, input=stdin, capture_output=True, check=True).stdout


lines = st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"--- x\n", b"++ y\n", b"- \n", b"\\ z\n", b"\xff\r", b"end"])
entries = st.one_of(
    st.builds(
        tree.file_entry, st.lists(lines, max_size=25).map(b"".join), st.just(STORE), st.sampled_from([0o644, 0o755])
    ),
    st.sampled_from(["a", "../out side"]).map(lambda target: Entry("link", 0o777, target=target)),
)
paths = st.sampled_from(["a", "a/b", "b/a", "c d", 'q"\\', "é", "t\tn\n", "x b/y", "\udcff"])
trees = st.dictionaries(paths, entries, max_size=5).map(tree.tidy)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(trees, trees)
def test_a_rendered_patch_gives_the_tree_back(before, after):
    patch = render_patch(before, tree.compare(before, after), STORE)
    assert (apply_patch(before, patch, STORE) if patch else before) == after


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(trees, trees)
def test_git_takes_our_patches_and_we_take_its(tmp_path_factory, before, after):
    if before == after:
        return
    folder = tmp_path_factory.mktemp("repo")
    tree.write_folder(before, STORE, folder)
    git(folder, "init", "-q", "--template=")
    git(folder, "add", "-A")
    base = git(folder, "write-tree").decode().strip()
    git(folder, "apply", "--index", stdin=render_patch(before, tree.compare(before, after), STORE))
    assert tree.digest(tree.scan(folder, STORE, [".git"])) == tree.digest(after)
    assert apply_patch(before, git(folder, "diff", "--cached", "-M", "-C", base), STORE) == after


@pytest.mark.parametrize(
    "patch",
    [
        PATCH,
        PATCH.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + PATCH,
        PATCH.decode().replace("\n", "\r\n").encode("utf-16"),
        PATCH.rstrip(),
        PATCH.replace(b"\n", b"\r"),
        PATCH.replace(b"py\n", b"py \n").replace(b"one", b"one "),
        PATCH + b"\n\n",
        PATCH.replace(b"a/", b"").replace(b"b/", b""),
        PATCH.replace(b"a/app.py", b"app.py.orig\t2026-01-01").replace(b"b/", b""),
        PATCH.replace(b"a/", b"old/").replace(b"b/", b"new/"),
        b"Subject: Fix\n\n- a point\n---\n app.py | 2 +-\n\n" + PATCH + b"-- \n2.39.5\n",
    ],
)
def test_a_patch_applies_however_it_was_saved(patch):
    assert applied(APP, patch) == {"app.py": b"one\n2\nthree\n"}


def test_a_hunk_goes_to_the_nearest_match():
    block = b"one\ntwo\nthree\n"
    patch = PATCH.replace(b"-1,3 +1,3", b"-7,3 +7,3")
    assert applied({"app.py": block + b"x\n" * 5 + block}, patch)["app.py"] == block + b"x\n" * 5 + b"one\n2\nthree\n"


def test_added_lines_take_the_line_ends_of_their_file():
    assert applied({"app.py": b"one\r\ntwo\r\nthree\r\n"}, PATCH) == {"app.py": b"one\r\n2\r\nthree\r\n"}


def test_blank_context_that_an_editor_trimmed():
    patch = b"--- a/f\n+++ b/f\n@@ -1,4 +1,4 @@\n a\n\n-b\n+c\n"
    assert applied({"f": b"a\n\nb\n\n"}, patch) == {"f": b"a\n\nc\n\n"}


def test_two_files_swap_names():
    rename = b"diff --git a/%s b/%s\nsimilarity index 100%%\nrename from %s\nrename to %s\n"
    patch = rename % ((b"x", b"y") * 2) + rename % ((b"y", b"x") * 2)
    assert applied({"x": b"1", "y": b"2"}, patch) == {"x": b"2", "y": b"1"}


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (b"", "changes no file"),
        (b"just words\n", "changes no file"),
        (PATCH.replace(b"-two", b"-TWO"), "line 3 of the patch does not match app.py"),
        (PATCH.replace(b"app.py", b"other.py"), "other.py, which is not in"),
        (PATCH + b"+four\n", "counts after `@@` are too low"),
        (PATCH.replace(b"+1,3", b"+1,999999999"), "does not have the lines"),
        (b"--- /dev/null\n+++ b/../x\n@@ -0,0 +1 @@\n+x\n", "outside the task's folder"),
        (b"--- /dev/null\n+++ /tmp/x\n@@ -0,0 +1 @@\n+x\n", "outside the task's folder"),
        (b"--- /dev/null\n+++ b/app.py\n@@ -0,0 +1 @@\n+x\n", "already in"),
        (b"--- a/app.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n", "holds more"),
        (b"diff --git a/x b/x\nBinary files a/x and b/x differ\n", "binary file"),
        (b"diff --git a/x b/x\nFiles a/x and b/x differ (1 to 2000000 bytes, too large to show)\n", "binary file"),
        (b"diff --git a/m b/m\nnew file mode 160000\n", "other than a file or a link"),
    ],
)
def test_a_patch_that_does_not_apply_says_why(patch, message):
    with pytest.raises(SuiteError, match=message):
        applied(APP, patch)


def test_huge_files_are_named_and_never_read():
    absent = Entry("file", size=render.MAX_FILE + 1, digest="0" * 64)
    patch = render_patch({}, {"big": absent, "image": tree.file_entry(b"\0\1", STORE)}, STORE)
    assert b"b/big differ (0 to 1000001 bytes" in patch
    assert patch.endswith(b"Binary files /dev/null and b/image differ\n")


def test_a_diff_that_exhausts_its_effort_is_still_right():
    before = tree_of({"f": b"".join(b"%d\n" % n for n in range(40_000))})
    after = tree_of({"f": b"".join(b"%d\n" % (n if n % 2 else -n) for n in range(40_000))})
    assert apply_patch(before, render_patch(before, after, STORE), STORE) == after
