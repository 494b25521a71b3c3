"""The nightly GitHub workflow that `install ci` writes."""

from __future__ import annotations

import json
import re
import shlex
from dataclasses import dataclass
from decimal import Decimal
from importlib.resources import files

import jinja2

from scorecard.errors import UsageError
from scorecard.provider.credentials import variables_for
from scorecard.util.text import count, money, printable
from scorecard.version import __version__

WORKFLOW = ".github/workflows/scorecard.yml"
BASELINE = ".github/scorecard-baseline"
_USUAL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY")
_BY_PREFIX = {"claude": "anthropic", "gemini": "gemini"}


@dataclass(frozen=True)
class NightlyEntry:
    """One run of a line-up. A baseline has no `model`, and `budget` is the most that one attempt may cost."""

    label: str
    model: str | None
    budget: float


@dataclass(frozen=True, kw_only=True)
class Nightly:
    """Paths are from the repository's root. With no `model` or `source`, a repository variable gives it."""

    suite: str
    tasks: int
    repeat: int
    budget: float
    model: str | None
    source: str | None
    flags: tuple[str, ...] = ()
    baseline: str = BASELINE
    lineup: str | None = None
    entries: tuple[NightlyEntry, ...] = ()

    @property
    def models(self) -> tuple[str, ...]:
        """The models that a night calls, where they are known."""
        named = [entry.model for entry in self.entries] if self.lineup else [self.model]
        return tuple(dict.fromkeys(model for model in named if model))

    @property
    def secrets(self) -> tuple[str, ...]:
        """The variables that the run step is given."""
        if self.model is None and not self.lineup:
            return _USUAL_KEYS
        return tuple(dict.fromkeys(name for model in self.models for name in variables_for(_provider_of(model))))

    @property
    def uses_vertex(self) -> bool:
        """Whether it needs Google's sign-in library."""
        return any(_provider_of(model).startswith("vertex_ai") for model in self.models)

    @property
    def labels(self) -> list[str]:
        """The labels of a line-up's runs."""
        return [entry.label for entry in self.entries]

    @property
    def total_budget(self) -> float:
        """The most that a night may spend."""
        budgets = [entry.budget for entry in self.entries] or [self.budget]
        return float(sum(Decimal(str(budget)) for budget in budgets) * self.tasks * self.repeat)

    @property
    def most_cost(self) -> str:
        sums = f"{count(self.tasks, 'task')} x {count(self.repeat, 'repetition')} x "
        if self.entries:
            sums += f"{money(sum(entry.budget for entry in self.entries))} for {count(len(self.entries), 'run')}"
        else:
            sums += money(self.budget)
        return f"A night costs at most {money(self.total_budget)} ({sums}), plus the model calls under way by then."

    def workflow(self) -> str:
        """Write the workflow's YAML, or refuse a value that could not be committed in it."""
        paths = (self.suite, self.source or "", self.baseline, self.lineup or "")
        for value in (*paths, self.model or "", *self.flags, *self.labels):
            if "${{" in value or "\n" in value or printable(value) != value:
                raise UsageError(f"{value!r} cannot go in a workflow: it holds `${{{{` or a control character.")
            if re.match(r"[\w+]+://[^/@:]*:[^/@]*@", value):
                raise UsageError("A workflow is committed, so its addresses may hold no password. Use a secret for it.")
        environment = jinja2.Environment(
            block_start_string="<%",
            block_end_string="%>",
            variable_start_string="<=",
            variable_end_string="=>",
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters.update(yaml=lambda value: json.dumps(value, ensure_ascii=False), shell=shlex.join)
        template = (files(__name__) / "workflow.yml.j2").read_text(encoding="utf-8")
        return environment.from_string(template).render(night=self, version=__version__)


def _provider_of(model: str) -> str:
    provider, slash, _ = model.partition("/")
    if slash:
        return provider
    return next((name for prefix, name in _BY_PREFIX.items() if model.startswith(prefix)), "openai")
