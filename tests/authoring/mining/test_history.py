import pytest
from support.histories import Project

from scorecard.authoring.fairness import Material
from scorecard.authoring.mining import drafting, history
from scorecard.authoring.mining.history import History, Search, candidate_for
from scorecard.errors import UsageError
from scorecard.files.git import Repository
from scorecard.files.store import HashingStore


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def opened(project):
    return Repository(project.folder, HashingStore())


def candidates(project, **search):
    return [each.commit.hash for each in History(opened(project), Search(**search)).candidates()]


def test_each_change_counts_once_however_it_was_merged(project):
    squashed = project.job("a")
    project.git("checkout", "-qb", "feature")
    project.job("b")
    project.commit("Answer the review", {"b.py": "NAME = 'B'\n", "tests/test_b.py": "import b as B\n"})
    pull_request = project.merge("feature", "Merge pull request #2 from someone/main\n\nAdd b")
    project.git("checkout", "-qb", "stable")
    on_stable = project.job("c")
    project.merge("stable", "Merge branch 'stable'")
    project.git("checkout", "-qb", "odds")
    separate = [project.job("d"), project.job("e")]
    project.merge("odds", "Merge branch 'odds'")
    assert sorted(candidates(project)) == sorted([squashed, pull_request, on_stable, *separate])


def test_reverted_and_unfit_commits_are_passed_over_and_counted(project):
    kept, undone = project.job("a"), project.job("b")
    project.git("revert", "--no-edit", undone)
    project.git("checkout", "-qb", "feature")
    project.job("c")
    project.git("revert", "--no-edit", "-m", "1", project.merge("feature", "Merge pull request #3 from a/feature"))
    project.commit("Document", {"README.md": "a", "tests/test_a.py": ""})
    project.commit("Tidy", {"a.py": ""})
    project.commit("Generate", {"a.py": "x = 1\n" * 1000, "tests/test_a.py": "import a\n"})
    search = History(opened(project), Search())
    assert [each.commit.hash for each in search.candidates()] == [kept]
    assert search.passed_over["reverted or reverting"] == 5
    assert search.passed_over.total() == search.read - 1


def test_product_files_with_test_like_names_are_source(project):
    project.commit("Fix", {"app/check.py": "a", "test_helpers.go": "a", "tests/check.py": "a"})
    assert candidate_for(opened(project), "HEAD").source_paths == ["app/check.py", "test_helpers.go"]


def test_changes_to_several_files_come_first_then_the_newest(project):
    wide, older, newer = project.job("a", "a2"), project.job("b"), project.job("c")
    assert candidates(project) == [wide, newer, older]
    assert candidates(project, range=f"{wide}..HEAD~1") == [older]
    assert candidates(project, paths=("./b.*",)) == [older]
    assert candidates(project, min_lines=2) == [wide]
    assert candidates(project, since="2001-02-03") == [wide, newer, older]
    assert candidates(project, since="2099-01-01") == []


def test_a_small_change_comes_before_a_large_one_from_years_earlier(project, monkeypatch):
    with monkeypatch.context() as years_ago:
        years_ago.setenv("GIT_COMMITTER_DATE", "2015-01-01T00:00:00Z")
        old_and_wide = project.job("a", "a2")
    recent = project.job("b")
    assert candidates(project) == [recent, old_and_wide]


def test_a_commit_that_says_nothing_of_its_change_needs_a_writer(project):
    small = project.job("a")
    silent = project.commit("1.2.0: fixes #7", {"b.py": "b", "c.py": "c", "tests/test_b.py": ""})
    assert candidates(project) == [small]
    assert candidates(project, has_writer=True) == [silent, small]


def test_the_first_candidate_comes_before_the_history_is_read(project, monkeypatch):
    monkeypatch.setattr(history, "WINDOW", 2)
    newest = [project.job(name) for name in "abcde"][-1]
    search = History(opened(project), Search())
    assert next(search.candidates()).commit.hash == newest
    assert search.read == 2


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ({"since": "whenever"}, "--since takes"),
        ({"range": "nope..HEAD"}, "no commit `nope`"),
        ({"range": "--all"}, "no commit"),
    ],
)
def test_a_bad_search_is_refused(project, search, expected):
    with pytest.raises(UsageError, match=expected):
        candidates(project, **search)


def test_a_draft_is_the_message_and_changelog_less_trailers_links_and_leaks(project):
    message = (
        "Keep the sign of zero (#12)\n\nFixes #11.\n`pay('#1')` lost it, see https://code.invalid/a/b/pull/9.\n"
        "A helper, keep_sign, now does it. It works for http://example.com/x too.\n\n"
        "    return keep_sign(amount) or amount\n\nSigned-off-by: test <test@localhost>\n"
    )
    project.commit(message, {"calc.py": ""})
    written = {"CHANGES.md": "## 1.1\n\n- Zero keeps its sign. {issue}`11`\n"}
    solved = {"calc.py": "def keep_sign(x): ...\ndef pay(amount):\n    return keep_sign(amount) or amount\n"}
    text = drafting.description(candidate_for(opened(project), "HEAD"), {}, written)
    assert drafting.without_leaks(text, Material({"a.py": "pay"}, {"test_a.py": ""}, solved)) == (
        "Keep the sign of zero\n\n`pay('#1')` lost it.\n"
        "It works for http://example.com/x too.\n\n- Zero keeps its sign."
    )


@pytest.mark.parametrize(
    ("message", "draft"),
    [
        ("Keep zero\n\nfeat(pay): keep zero", "Keep zero"),
        ("- Keep zero", "Keep zero"),
        (
            "#7: Keep zero\n\n## Type\n\n- [x] Fix\n\n## Why\n\nIt was lost.\n\n## Tickets",
            "Keep zero\n\n## Why\n\nIt was lost.",
        ),
        (
            "0.11.0\n\nBump version number\n\n* Keep zero\n\n* fix: lint\n\n* Add tests\n\n* Update CHANGELOG.md",
            "Keep zero",
        ),
        ("Fix comments after a key\n\nBump the version in a header if it is stale and the body is not", None),
        ("Keep zero\n\n<!-- Say why.\n\nBe brief. -->\n- [x] Tests added\n- [ ] Docs", "Keep zero"),
        ("Keep `<!-- a -->` and `<details>`\n\n```\npay(0)\n```", None),
        (
            "Keep zero\n\n<details>\n<details>\n\n1 ns</details>\n</details>\n\nIt was lost.",
            "Keep zero\n\nIt was lost.",
        ),
        ("Keep zero\n\n```\n" + "1 ns\n" * 50 + "```", "Keep zero"),
    ],
)
def test_a_draft_leaves_out_housekeeping_and_a_pull_requests_clutter(message, draft):
    candidate = history.Candidate(None, history.LoggedCommit("0", (), message), [])
    assert drafting.description(candidate, {}, {}) == (draft or message)
