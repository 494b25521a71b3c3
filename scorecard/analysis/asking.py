"""How each run's model was asked: its effort and its output limit. A gap between runs may come from those alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from scorecard.records import Attempt


@dataclass(frozen=True)
class Asking:
    """What most of a run's attempts had. None is left to the provider, whose default is not known."""

    effort: str | None
    output_limit: int | None
    served_by: tuple[str, ...]  # the providers that a router passed the requests to

    @property
    def effort_words(self) -> str:
        """The effort, for a sentence."""
        return self.effort or "the provider's default"

    @property
    def limit_words(self) -> str:
        """The output limit, for a sentence."""
        if self.output_limit is None:
            return "the provider's default"
        return f"{self.output_limit:,} tokens"


def asking_of(attempts: Sequence[Attempt]) -> Asking | None:
    """Sum up a run's attempts. A baseline, imported rows and a run of an earlier release have no such record."""
    settings = Counter((attempt.effort, attempt.output_limit) for attempt in attempts if attempt.api)
    if not settings:
        return None
    effort, output_limit = settings.most_common(1)[0][0]
    served_by = {name for attempt in attempts for name in attempt.served_by or ()}
    return Asking(effort, output_limit, tuple(sorted(served_by)))


def unlike_asking(by_name: Mapping[str, Asking | None]) -> Iterator[str]:
    """Warn of each setting in which these runs differ."""
    known = {name: asking for name, asking in by_name.items() if asking}
    efforts = {name: asking.effort_words for name, asking in known.items()}
    limits = {name: asking.limit_words for name, asking in known.items()}
    for setting, values, param in (("effort", efforts, "reasoning_effort"), ("output limit", limits, "max_tokens")):
        if len(set(values.values())) > 1:
            each = "; ".join(f"{name}: {value}" for name, value in values.items())
            yield f"The {setting} differs ({each}), which may explain a gap. --param {param} sets it."
