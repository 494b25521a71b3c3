"""The frozen records that pass between modules and, as JSON, into the archive."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypedDict, get_args

from scorecard.outcomes import Cause, Outcome, Reason, Stop

SCHEMA = 1
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DECIDED = ("pass", "fail", "regressed")
BUCKETS = ("input", "cached", "cache_write", "reasoning", "output", "total")
BASELINES = ("reference", "wrong", "noop")

Json = dict[str, Any]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def add_known(a: Any, b: Any) -> Any:
    """Add what was reported. The sum is None only when both are."""
    if a is None:
        return b
    if b is None:
        return a
    return a + b


@dataclass(frozen=True, slots=True)
class Entry:
    """A `file`, a `link` or an empty `dir` in a tree."""

    kind: str
    mode: int = 0o644
    size: int = 0
    digest: str | None = None
    target: str | None = None


Tree = Mapping[str, Entry]  # by relative POSIX path
Changes = Mapping[str, Entry | None]  # None is a deletion


@dataclass(frozen=True)
class Answer:
    """A task's right or wrong answer. `ref` is a stored tree for a `folder`; bytes for `patch`, `script`, `text`."""

    name: str
    kind: str
    ref: str


@dataclass(frozen=True)
class Build:
    """A Dockerfile, by its path in the stored tree `context`."""

    dockerfile: str
    context: str


@dataclass(frozen=True)
class NamedTests:
    """The ids of the tests that an answer has to fix, and of those that it has to keep passing."""

    fix: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Service:
    """A server beside a task. With an `image` it is a container of its own, and otherwise a command in the sandbox."""

    name: str
    image: str | None = None
    command: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    ready: str | None = None
    timeout: float = 60


@dataclass(frozen=True)
class Commit:
    """The commit that a task's source is, with what its set-up needs to know of the history."""

    id: str
    manifests_changed: str | None = None  # the time of the last commit up to this one that changed a manifest
    version: str | None = None  # from the nearest tag
    notes: tuple[str, ...] = ()  # on what the source lacks


@dataclass(frozen=True, kw_only=True)
class Task:
    """A task with its defaults filled in and its folders stored: `source` and `hidden` name stored trees."""

    id: str
    area: str = "general"
    title: str | None = None
    visibility: str | None = None
    prompt: str = ""
    mined: dict[str, str] | None = None  # what `mine` noted: the `commit`, its `prompt_digest` and any `writer`
    source: str | None = None  # None only in imported rows
    commit: Commit | None = None
    verify: str = "manual"
    guard: str | None = None
    hidden: str | None = None
    junit: str | None = None  # a glob of the reports that the checks write
    tests: NamedTests | None = None  # from the `tests` file; they alone decide
    protect: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    regression_test: str | None = None
    read_only: bool = False
    rubric: str | None = None  # its text; a manual task with None has the built-in one
    solution: Answer | None = None
    right: tuple[Answer, ...] = ()
    wrong: tuple[Answer, ...] = ()
    image: str | None = None  # as written, like `setup`: the defaults are in the Environment
    dockerfile: Build | None = None
    platform: str | None = None
    services: tuple[Service, ...] = ()
    setup: str | None = None
    workdir: str | None = None
    verify_in: str = "fresh"
    network: bool = False
    env: dict[str, str] = field(default_factory=dict)
    memory: int = 2 << 30
    cpus: float = 2
    timeout: float = 900
    command_timeout: float = 120
    verify_timeout: float = 300
    max_steps: int = 50
    budget: float | None = None
    stimulus: str | None = None
    grading: str | None = None
    exemptions: str | None = None  # the third digest: of the protected paths that the solution changes

    @property
    def manual(self) -> bool:
        return self.verify == "manual"

    @property
    def needs_grade(self) -> bool:
        return self.manual or self.rubric is not None


@dataclass(frozen=True, kw_only=True)
class Environment:
    """Where a task ran. It counts for neither digest."""

    backend: str
    image: str | None = None
    image_id: str | None = None
    toolchain: str | None = None
    setup: str | None = None
    memory: int | None = None
    cpus: float | None = None
    network: bool = False
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tokens:
    """The six buckets. None is unreported, which is not 0."""

    input: int | None = None
    cached: int | None = None
    cache_write: int | None = None
    reasoning: int | None = None
    output: int | None = None
    total: int | None = None

    def __add__(self, other: Tokens) -> Tokens:
        return Tokens(*(add_known(getattr(self, name), getattr(other, name)) for name in BUCKETS))

    @property
    def context(self) -> int | None:
        total: int | None = add_known(add_known(self.input, self.cached), self.cache_write)
        return total


@dataclass(frozen=True)
class Spend:
    """What some model calls used. It is `partial` when the usage or the price of one is missing from the sums."""

    tokens: Tokens = Tokens()
    cost_usd: float | None = None
    partial: bool = False

    def __add__(self, other: Spend) -> Spend:
        return Spend(
            self.tokens + other.tokens, add_known(self.cost_usd, other.cost_usd), self.partial or other.partial
        )


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """How to call a model. It never holds a key."""

    name: str
    provider: str | None = None
    api_base: str | None = None
    params: Json = field(default_factory=dict)
    cache: bool = True


@dataclass(frozen=True)
class NamedResults:
    """How the tests to fix and to keep fared. `failed` has those that were missed, the ones to fix first."""

    fixed: int
    to_fix: int
    kept: int
    to_keep: int
    failed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Verdict:
    """An outcome, and why.

    `test_messages` says why the first of `tests.failed` were missed, by id. `build_error` is the telling line when
    the code did not build or load.
    """

    outcome: Outcome
    reason: Reason | None = None
    explanation: str = ""
    tests: NamedResults | None = None
    test_messages: dict[str, str] | None = field(default=None, hash=False)
    build_error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Verification:
    """A later verdict on an attempt's changes. `task` names the stored task that it used, and `log` its stored log."""

    at: str
    by: str
    grading: str | None
    outcome: Outcome
    reason: Reason | None = None
    explanation: str = ""
    task: str | None = None
    log: str | None = None
    new_rubric: bool = False  # so that earlier grades are by another one
    exemptions: str | None = None
    tests: NamedResults | None = None  # these three are as in Verdict
    test_messages: dict[str, str] | None = field(default=None, hash=False)
    build_error: str | None = None


@dataclass(frozen=True, kw_only=True)
class FailedJudgement:
    """A judge's call that was paid for and gave no grade."""

    at: str
    by: str
    grading: str | None
    problem: str
    tokens: Tokens | None = None
    cost_usd: float | None = None


@dataclass(frozen=True, kw_only=True)
class Grade:
    """A rubric grade or, with `overrule`, a person's word over any verdict. `grader` is `person` or `judge`."""

    at: str
    by: str
    grader: str
    grading: str | None
    outcome: Outcome
    scores: dict[str, int] = field(default_factory=dict)
    out_of: dict[str, int] = field(default_factory=dict)
    fabricated: bool = False
    overrule: bool = False
    note: str | None = None
    tokens: Tokens | None = None
    cost_usd: float | None = None
    imported: bool = False  # from a grading page or a bundle, so it may be older than those stored before it


@dataclass(frozen=True)
class Flag:
    """Something that a model noticed in a transcript. `quote` was checked to be there."""

    name: str
    quote: str
    why: str = ""


@dataclass(frozen=True, kw_only=True)
class Review:
    """What the model `by` flagged in an attempt. It changes no outcome. With a `problem`, the call gave no review."""

    at: str
    by: str
    flags: tuple[Flag, ...] = ()
    problem: str | None = None
    tokens: Tokens | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class ChangeSize:
    """How large a patch is. `source_files` leaves out tests and documents."""

    files: int
    source_files: int
    lines_added: int
    lines_removed: int


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One repetition of one task: `result.json`, and when read from the archive, its current outcome."""

    schema: int = SCHEMA
    id: str
    run: str
    task: str
    area: str = "general"
    rep: int
    model: str
    agent: str
    outcome: Outcome
    reason: Reason | None = None
    explanation: str = ""
    stop: Stop | None = None
    started: str | None = None
    elapsed_s: float | None = None
    turns: int | None = None
    model_calls: int | None = None
    tool_calls: dict[str, int] = field(default_factory=dict)
    tokens: Tokens = Tokens()
    context_tokens: int | None = None
    cost_usd: float | None = None
    partial: bool = False
    api: str | None = None  # these three are of the main conversation's first reply
    effort: str | None = None
    output_limit: int | None = None
    served_by: tuple[str, ...] | None = None  # the providers that a router passed its requests to
    stimulus: str | None = None
    grading: str | None = None
    exemptions: str | None = None
    tests: NamedResults | None = None  # these three are as in Verdict
    test_messages: dict[str, str] | None = None
    build_error: str | None = None
    changed_files: int | None = None
    changed_source_files: int | None = None
    lines_added: int | None = None
    lines_removed: int | None = None
    cause: Cause | None = None
    own_check_passed: bool = False  # the agent's own last run of `verify` passed
    warnings: tuple[str, ...] = ()
    imported: bool = False
    # The reader fills these in from verdicts.jsonl.
    original_outcome: Outcome | None = None
    verifications: tuple[Verification, ...] = ()
    grades: tuple[Grade, ...] = ()
    graded_by: str | None = None
    failed_judgements: tuple[FailedJudgement, ...] = ()
    reviews: tuple[Review, ...] = ()
    flags: tuple[Flag, ...] | None = None  # of the newest review, and so model-labelled; None with no review

    @property
    def spend(self) -> Spend:
        return Spend(self.tokens, self.cost_usd, self.partial)

    @property
    def verified_grading(self) -> str | None:
        """The digest of the newest verification. `grading` is an older one while a grade by an older rubric decides."""
        return self.verifications[-1].grading if self.verifications else self.grading

    def is_outdated(self, grade: Grade) -> bool:
        return not grade.overrule and any(each.new_rubric and each.at > grade.at for each in self.verifications)


class RunSettings(TypedDict, total=False):
    """How a run was asked for. An imported run, or one that an older release stored, lacks some of the keys."""

    jobs: int
    budget: float | None
    total_budget: float | None
    keep: bool
    image: str | None
    setup_network: str | None
    allow_network: bool
    git: bool  # the start is a repository, which it was not for the first release
    origin: str  # tells this user's own runs from those that came from elsewhere
    bundled: bool
    rows: dict[str, str]  # for a run imported from rows, the fingerprint of each


@dataclass(frozen=True)
class Look:
    """One look at two runs, after `repetitions`. `decision` is `go_on`, `ahead`, `unlikely` or `end`."""

    repetitions: int
    p_value: float | None
    decision: str


@dataclass(frozen=True)
class Stopping:
    """The plan of `--until-decided`: at most `most` repetitions beside the run `rival`, and the looks so far."""

    rival: str
    most: int
    looks: tuple[Look, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Run:
    """One model and one agent on one suite: `run.json`."""

    schema: int = SCHEMA
    id: str
    created: str
    model: str
    agent: str
    baseline: bool = False
    label: str | None = None
    suite: str | None = None
    repeat: int
    model_settings: ModelSettings | None = None
    agent_definition: Json = field(default_factory=dict)
    settings: RunSettings = field(default_factory=lambda: RunSettings())
    overlay: str | None = None  # a stored tree, laid over the start that the agent sees
    omit: tuple[str, ...] = ()  # globs of the files that are taken out of that start
    stopping: Stopping | None = None
    extended_from: int | None = None  # the first `repeat`, where a resume has raised it
    solution_sizes: dict[str, ChangeSize] = field(default_factory=dict)  # by task id
    versions: dict[str, str] = field(default_factory=dict)
    prices: dict[str, Json] = field(default_factory=dict)
    tasks: tuple[Task, ...] = ()
    environments: dict[str, Environment] = field(default_factory=dict)  # by task id
    marks: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by task id, such as `unproven`
    imported: bool = False
    planned_attempts: int | None = None  # set where the grid is ragged, as in imported rows

    @property
    def planned(self) -> int:
        return len(self.tasks) * self.repeat if self.planned_attempts is None else self.planned_attempts
