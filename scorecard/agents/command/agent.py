"""An agent that is a program in the sandbox, which reaches its model through the gateway."""

from __future__ import annotations

from contextlib import ExitStack, closing

from scorecard.agents.command.install import Installed, install
from scorecard.agents.command.process import MAX_VARIABLE, Program, program_files
from scorecard.agents.command.vendors import Report, disagreement
from scorecard.errors import AgentError, LimitReached
from scorecard.files.tar import tar_of, with_folders
from scorecard.gateway import Gateway, Upstream
from scorecard.gateway.ledger import Ledger
from scorecard.gateway.relay import Relay, relay_scripts
from scorecard.meter import Meter
from scorecard.outcomes import Stop
from scorecard.protocols import Finish, Job, Progress
from scorecard.provider import usage
from scorecard.provider.usage import Prices
from scorecard.records import Json, ModelSettings
from scorecard.sandbox.backend import BaseBackend
from scorecard.util.text import last_lines

__all__ = ["CommandAgent", "Installed"]

_FOLDER = ".scorecard"  # in the sandbox's home
_GRACE = 2  # seconds for a program to print its report, once a limit has refused its request
_PATIENCE = 10  # seconds for the calls that a program leaves behind to end, so that their cost is known


class CommandAgent:
    """Runs the `command` of an agent's definition for each job."""

    def __init__(self, definition: Json, settings: ModelSettings, prices: Prices) -> None:
        self.name = str(definition.get("name") or "command")
        self.notice: str | None = definition.get("notice")
        self._definition = definition
        self._prices = prices
        self._upstream = Upstream(settings)
        self._api = self._upstream.choose_api(definition.get("speaks"), self.name)

    def install(self, backend: BaseBackend, progress: Progress, platform: str | None = None) -> Installed:
        """Build the agent's programs, or take them from the cache."""
        return install(f"the agent `{self.name}`", self._definition, backend, progress, platform)

    def work(self, job: Job) -> Finish:
        """Run the program behind a gateway of its own, until it ends or reaches a limit."""
        meter = job.meter
        report = on_line = exit_code = None
        if vendor := self._definition.get("report"):
            report = Report(vendor)
            on_line = report.feed
            exit_code = report.exit_code
        gateway = Gateway(self._upstream, meter, self._prices, main_has_tools=bool(vendor), exit_code=exit_code)
        folder = f"{job.sandbox.home}/{_FOLDER}"
        with ExitStack() as stack:
            with meter.paused():
                self._put_files(job, folder, gateway.token)
                relay = stack.enter_context(closing(Relay(job.sandbox, folder, gateway.serve)))
                stack.callback(gateway.ledger.close)
                program = Program(job.sandbox, folder, relay.port, on_line)
            try:
                limit = _wait(program, gateway.ledger, meter)
                if not relay.alive:
                    meter.record("warning", text="The relay to the gateway was killed while the agent worked.")
            finally:
                with meter.paused():
                    program.end()
            with meter.paused():
                gateway.ledger.close(0 if limit == "timeout" else _PATIENCE)
        return self._finish(program, report, gateway.ledger, meter, limit)

    def _put_files(self, job: Job, folder: str, token: str) -> None:
        command = self._definition["command"]
        if len(job.prompt.encode("utf-8", "replace")) > MAX_VARIABLE and "SCORECARD_PROMPT_FILE" not in command:
            raise AgentError(
                f"The prompt is over {MAX_VARIABLE:,} bytes, too long for SCORECARD_PROMPT. "
                f"The agent `{self.name}` would have to read it from $SCORECARD_PROMPT_FILE."
            )
        variables = {
            **self._definition.get("env", {}),
            "SCORECARD_API": self._api,
            "SCORECARD_API_KEY": token,
            "SCORECARD_MODEL": self._upstream.model,
            "SCORECARD_TOOLS": job.sandbox.tools,
        }
        files = relay_scripts() | program_files(command, job.prompt, variables, folder)
        placed = {f"{_FOLDER}/{name}": data for name, data in files.items()}
        job.sandbox.put(tar_of(with_folders(placed), folder_mode=0o700), job.sandbox.home)

    def _finish(
        self, program: Program, report: Report | None, ledger: Ledger, meter: Meter, limit: Stop | None
    ) -> Finish:
        last = ledger.last
        failed = program.output.status != 0 or bool(report and report.error)
        self._take_notes(program, report, ledger, meter)
        answer = program.output.text()
        if report:
            answer = report.answer or last.text
        if last.failure and last.error:
            # A program that ends on a passing failure, even with 0, has had no fair chance.
            ended_by_it = not limit and (failed or last.failure.policy.retried)
            if ended_by_it or not meter.totals.replies:
                raise last.error
        if limit and (ledger.calls or limit != "timeout"):
            return Finish(answer, limit)
        if not ledger.calls and (failed or report):  # a vendor's program may take the prompt for one of its commands
            raise self._never_began(program, report, limit)
        if failed:
            text = f"The program {_how_it_ended(program, limit)}. {_last_words(program, report)}"
            meter.record("note", text=text, exit_code=program.output.status)
            return Finish(answer, last.stop or "exit")
        if not ledger.calls:
            warning = f"The agent `{self.name}` never called the model."
            if errors := program.errors.text().strip():
                warning += f" Its standard error ends: {errors.splitlines()[-1][:200]}"
            meter.record("warning", text=warning)
        elif last.error:
            meter.record("warning", text=f"The agent `{self.name}` ended after a failed call. {last.error}")
        elif report:
            self._cross_check(report, meter)
        return Finish(answer, last.stop or "done")

    def _take_notes(self, program: Program, report: Report | None, ledger: Ledger, meter: Meter) -> None:
        errors = program.errors.text()
        if errors.strip():
            meter.record("note", text="The program's standard error", output=errors)
        if report and report.usage:
            meter.record("note", text="The program's own report of its usage", own_usage=report.usage)
        if ledger.models and self._upstream.model not in ledger.models:
            used = ", ".join(sorted(ledger.models))[:200]
            meter.record("warning", text=f"The agent `{self.name}` used {used} in place of {self._upstream.model}.")

    def _never_began(self, program: Program, report: Report | None, limit: Stop | None) -> AgentError:
        how = _how_it_ended(program, limit)
        message = f"The agent `{self.name}` {how} before its first model call. {_last_words(program, report)}"
        if self._definition.get("files") and "SCORECARD_TOOLS" not in self._definition["command"]:
            message += "\nIts `files` are in $SCORECARD_TOOLS, and not in the task's folder."
        return AgentError(message)

    def _cross_check(self, report: Report, meter: Meter) -> None:
        own = usage.decode(report.usage_source, report.usage)
        if own.total is None:
            meter.record("warning", text=f"The agent `{self.name}` gave no report of its usage to check.")
        elif difference := disagreement(own, meter.totals.spend.tokens):
            meter.record("warning", text=f"The agent `{self.name}` {difference}")


def _how_it_ended(program: Program, limit: Stop | None) -> str:
    if limit:
        return "ran out of time"
    if program.output.status is None:
        return "was killed"
    return f"ended with status {program.output.status}"


def _last_words(program: Program, report: Report | None) -> str:
    output = program.output.text()
    if report:
        output = report.error or report.answer or output
    said = f"{program.errors.text()}\n{output}"
    if not said.strip():
        return "It printed nothing."
    return f"Its last lines:\n{last_lines(said)}"


def _wait(program: Program, ledger: Ledger, meter: Meter) -> Stop | None:
    """Wait for the program to end, or return the limit that ends it."""
    try:
        while not program.output.ended.wait(min(0.1, max(0.01, meter.remaining))):
            ledger.check()
            ledger.check_time()
        ledger.check()
    except LimitReached as reached:
        if reached.stop != "timeout":
            with meter.paused():
                program.output.ended.wait(_GRACE)
        return reached.stop
    return None
