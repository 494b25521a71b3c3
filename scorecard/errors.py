"""Every failure that scorecard expects, and what each means for an attempt and for the exit status."""

from scorecard.outcomes import Outcome, Reason, Stop

EXIT_FOUND = 1  # something regressed, a gate tripped or `check` found a problem
EXIT_REFUSED = 2
EXIT_INCOMPLETE = 3
EXIT_INTERRUPTED = 130


class ScorecardError(Exception):
    """A failure whose message names the cause and the remedy, so it is shown without a traceback."""

    exit_status = EXIT_REFUSED


class UsageError(ScorecardError):
    """The command cannot start as asked: a flag, a key, an engine or a name is wrong or missing."""


class SuiteError(ScorecardError):
    """A suite, lock, rubric or agent file is wrong. All the problems are listed at once."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class ArchiveError(ScorecardError):
    """The results folder could not be written, or holds something unreadable."""

    exit_status = EXIT_INCOMPLETE


class SandboxError(ScorecardError):
    """The engine or the sandbox failed, through no act of the agent."""


class SandboxCrashed(SandboxError):
    """The command that was running killed its own sandbox."""


class ServiceError(SandboxError):
    """One of a task's services did not become ready."""


class TooLarge(ScorecardError):
    """A tree or a stream is past a stated limit."""


class ProviderError(ScorecardError):
    """The provider failed for good, after any retries."""


class ModelUnusable(ProviderError):
    """The model cannot be used at all: a dead key, an unknown model, a spent quota or a rejected parameter."""


class AgentError(ScorecardError):
    """The agent's own program failed before its first model call, which says nothing of the model."""


class LimitReached(Exception):
    """The agent must stop, and what it left is graded. `stop` says why."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop)
        self.stop: Stop = stop


class Cancelled(Exception):
    """The run is stopping. The attempt stays unscored and can be resumed."""


def verdict_for(error: Exception) -> tuple[Outcome, Reason]:
    """The outcome and reason of an attempt that `error` ended."""
    for kind, outcome, reason in _POLICY:
        if isinstance(error, kind):
            return outcome, reason
    return "error", "internal"


_POLICY: tuple[tuple[type[Exception], Outcome, Reason], ...] = (
    (SandboxCrashed, "fail", "crashed"),
    (TooLarge, "fail", "too_large"),
    (SandboxError, "error", "sandbox"),
    (ProviderError, "error", "provider"),
)
