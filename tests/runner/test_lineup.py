"""`run --lineup`: set-ups side by side, with overlays, omitted files, instructions and labels."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from support.engine import BUSYBOX_IMAGE, use_engine
from support.provider import Http, bash, steps
from support.workspace import TOUCH

import scorecard

LOOK = "find . -type f -not -path './.git/*' | sort | xargs grep ''"
NOTED = TOUCH | {"files": {"notes.txt": "start\n", "AGENTS.md": "House rule.\n", "test_it.sh": "true\n"}}


def lineup(space, *entries):
    space.write({"lineup.yml": yaml.safe_dump(list(entries), sort_keys=False)})
    return "--lineup", "lineup.yml"


def refusal(space, *flags):
    result = space("run", *space.provider.flags(), *flags, status=2)
    assert not space.provider.requests
    assert not list(space.folder.glob("results/*/run.json"))
    return result.stderr


def test_entries_are_interleaved_and_flags_are_their_defaults(space):
    space.suite(TOUCH)
    flags = lineup(
        space,
        {"label": "cold", "params": {"temperature": 0}},
        {"label": "warm one", "model": "openai/other", "params": {"top_p": None}},
    )
    result = space.run(*flags, "--param", "temperature=1", "--param", "top_p=0.5", "--repeat", "2", "-j", "1")
    sent = [(each.model, each.body["temperature"], each.body.get("top_p")) for each in space.provider.requests]
    assert sent == [("scripted", 0, 0.5), ("other", 1, None)] * 2
    cold, warm = (run["id"] for run in result["runs"])
    assert warm.endswith("-warm-one")
    (pair,) = space.json("compare", "warm one", "cold")["pairs"]
    assert (pair["a"], pair["b"], pair["tasks"]) == (warm, cold, 1)
    assert space("show", "cold/touch/rep2").exit_code == 0


def test_an_exact_label_comes_before_a_part_of_an_id_and_names_the_newest(space):
    space.suite(TOUCH)
    flags = lineup(space, {"label": "no", "agent": "noop"}, {"label": "no-notes", "agent": "noop"})
    space.json("run", *flags)
    newest = space.json("run", *flags)["runs"][0]["id"]
    result = space("report", "no", "--json")
    assert json.loads(result.stdout)["runs"][0]["id"] == newest
    assert "2 runs have the label `no`" in result.stderr


@pytest.mark.parametrize("verify_in", ["fresh", "same"])
def test_the_agent_alone_sees_the_overlay_and_misses_what_is_omitted(space, monkeypatch, verify_in):
    check = "test -e done && test -e AGENTS.md && test ! -e .skills && test ! -e CLAUDE.md && grep start notes.txt"
    task = NOTED | {"verify": check}
    if verify_in == "same":
        use_engine()
        monkeypatch.setenv("SCORECARD_BACKEND", "docker")
        task |= {"verify_in": "same", "image": BUSYBOX_IMAGE}
    space.suite(task)
    space.write({"extra/CLAUDE.md": "Laid over.\n", "extra/.skills/a.md": "A skill.\n", "extra/notes.txt": "other\n"})
    space.provider.script = steps(bash(LOOK), bash("touch done; echo more >>CLAUDE.md; rm -f .skills/a.md"), "Done.")
    shaped = {"label": "shaped", "overlay": "extra", "omit": ["AGENTS.md"]}
    result = space.run(*lineup(space, shaped, {"label": "plain"}), "-j", "1")
    first, second = result["attempts"]
    assert (first["outcome"], first["changed_files"], first["stimulus"]) == ("pass", 1, second["stimulus"])
    assert list(json.loads(space.file(first, "changes.json").read_bytes())["files"]) == ["done"]
    seen = space.events(first, "result")[0]["text"]
    assert all(text in seen for text in ("Laid over.", "A skill.", "notes.txt:other")) and "AGENTS" not in seen
    assert "Laid over." in space.provider.requests[0].system
    assert "House rule." in space.provider.requests[-1].system
    assert "Laid over." not in space.events(second, "result")[0]["text"]


def test_an_overlay_is_archived_for_resume_like_and_bundles(space):
    space.suite(TOUCH)
    space.write({"extra/AGENTS.md": "Laid over.\n"})
    flags = lineup(space, {"label": "notes", "overlay": "extra"})
    space.run(*flags)
    space.run(*flags, "--resume", "notes", "--repeat", "2")
    space.write({"extra/AGENTS.md": "Edited.\n"})
    assert "`overlay` has changed" in space("run", *flags, "--resume", "notes", status=2).stderr
    before = sorted(space.folder.glob("results/**/*"))
    (planned,) = space.run(*flags, "--like", "notes", "--dry-run")["runs"]
    assert (planned["label"], planned["overlay"]) == ("notes", ["AGENTS.md"])
    assert sorted(space.folder.glob("results/**/*")) == before
    shutil.rmtree(space.folder / "extra")
    space("run", "--resume", "notes", "--repeat", "3", status=0)
    space("export", "notes", "--format", "bundle", "--output", "bundle", status=0)
    space.run("--results", "bundle", "--like", "notes", "--repeat", "1")
    assert ["Laid over." in each.system for each in space.provider.requests] == [True] * 4


def test_instructions_are_read_in_order_and_full_prefers_agents_md(space):
    files = {"AGENTS.md": "From agents.\n", "CLAUDE.md": "From claude.\n", "docs/my style.md": "From style.\n"}
    space.suite(TOUCH | {"files": files})
    space.write({"set/mine.yml": "instructions: [docs/my style.md, gone.md, CLAUDE.md]\n"})
    space.write({"set/lineup.yml": "- {}\n- {agent: mine.yml}\n- {agent: lean}\n"})
    space.run("--lineup", "set/lineup.yml", "-j", "1")
    found = [[line for line in each.system.splitlines() if line.startswith("From")] for each in space.provider.requests]
    assert found == [["From agents."], ["From style.", "From claude."], []]


def test_every_problem_in_a_lineup_is_named_with_its_line(space):
    space.suite(TOUCH)
    entries = ["label: a", "label: A", "modle: x", "overlay: gone", "agent: laen", "label: latest", "omit: {}"]
    space.write({"lineup.yml": "".join(f"- {entry}\n" for entry in entries)})
    problems = [line for line in refusal(space, "--lineup", "lineup.yml").splitlines() if "lineup.yml:" in line]
    wanted = ["also on line 1", "Did you mean `model`?", "not a folder", "Did you mean `lean`?", "`latest`", "`omit`"]
    for number, (problem, words) in enumerate(zip(problems, wanted, strict=True), 2):
        assert f"lineup.yml:{number}: entry {number}" in problem and words in problem


@pytest.mark.parametrize(
    ("path", "words"),
    [("test_it.sh", "as protected"), ("secret/a.txt", "as hidden"), ("secret", "as hidden")],
)
def test_an_overlay_may_not_cover_what_judges(space, path, words):
    space.suite(NOTED | {"hidden": "hide"})
    space.write({"hide/secret/a.txt": "x", f"extra/{path}": "y"})
    assert words in refusal(space, *lineup(space, {"overlay": "extra"}))


def test_an_overlay_that_would_leak_or_do_nothing_is_refused(space):
    space.suite(TOUCH)
    assert "could read the answers" in refusal(space, *lineup(space, {"overlay": "."}))
    Path("extra").mkdir()
    assert "holds no file" in refusal(space, *lineup(space, {"overlay": "extra"}))
    Path("extra/AGENTS.md").symlink_to("../tasks.yml")
    assert "leaves the overlay" in refusal(space, *lineup(space, {"overlay": "extra"}))


def test_set_ups_that_may_not_be_as_meant_draw_warnings(space):
    space.suite(TOUCH)
    space.write({"extra/AGENTS.md": "x"})
    flags = lineup(space, {"omit": "AGENT.md"}, {"agent": "lean", "overlay": "extra"})
    said = space("run", *space.provider.flags(), *flags, "--dry-run", "--param", "a=1", "--param", "a=2", status=0)
    for words in ("no task has such a file", "does not put AGENTS.md in its prompt", "use --lineup"):
        assert words in said.stderr
    assert "a=2" in said.stdout


def test_one_entry_that_cannot_work_does_not_stop_another_of_its_model(space):
    space.suite(TOUCH, repeat=2)
    space.provider.script = lambda request: Http(401) if request.body.get("temperature") else "Done."
    bad, good = space.run(*lineup(space, {"params": {"temperature": 1}}, {}), "-j", "1", status=3)["runs"]
    assert (bad["counts"]["error"], good["decided"]) == (1, 2)


def test_the_python_api_takes_a_list(space):
    space.suite(TOUCH)
    space.write({"extra/done": ""})
    (result,) = scorecard.run(lineup=[{"label": "1.10", "agent": "noop", "overlay": Path("extra")}])
    assert (result.run.label, result.pass_rate) == ("1.10", 0)
    assert scorecard.load_run("1.10").id == result.id


def test_the_starts_one_commit_has_the_overlay_and_not_what_is_omitted(space):
    space.suite(NOTED)
    space.write({"extra/CLAUDE.md": "Laid over.\n"})
    space.provider.script = steps(bash("git status --short; git ls-tree --name-only HEAD"), "Done.")
    (row,) = space.run(*lineup(space, {"overlay": "extra", "omit": "AGENTS.md"}))["attempts"]
    assert space.events(row, "result")[0]["text"].split() == ["CLAUDE.md", "notes.txt", "test_it.sh"]
