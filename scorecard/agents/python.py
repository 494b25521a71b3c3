"""A user's agent written in Python, named as module:Class or path/to/file.py:Class."""

from __future__ import annotations

import hashlib
import importlib
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scorecard.errors import AgentError, Cancelled, LimitReached, ProviderError, UsageError
from scorecard.meter import Meter
from scorecard.protocols import Finish, Job, Model, Reply
from scorecard.records import Json
from scorecard.util.codec import dumps
from scorecard.util.text import nearest


def describe_class(reference: str) -> Json:
    """Make the definition of a user's class.

    Its code cannot be archived with all that it imports, so a digest of its file stands for it.
    """
    module, _, name = reference.rpartition(":")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).absolute().parent, Path(module).stem
    definition = {"class": f"{module}:{name}", "folder": str(folder)}
    kind, digest = _import_class(definition)
    label = getattr(kind, "name", None)
    return {"name": label if isinstance(label, str) and label else definition["class"], **definition, "digest": digest}


class PythonAgent:
    def __init__(self, definition: Json, params: Json) -> None:
        kind, digest = _import_class(definition)
        if digest != definition["digest"]:
            raise UsageError(f"The code of {definition['class']} has changed since this run began. Start a new run.")
        self._kind = kind
        self._params = params
        try:
            kind()
        except Exception as error:
            raise UsageError(f"{definition['class']} must be callable with no arguments, but: {error!r}") from error

    def work(self, job: Job) -> Finish:
        """Give the job to a new instance of the user's class, and record what it sends to the model."""
        model, name = _RecordingModel(job.model, self._params), self._kind.__name__
        try:
            # An instance for each attempt, so that state kept on `self` cannot pass between attempts.
            finish = self._kind().work(replace(job, model=model))
        except (Exception, SystemExit) as error:
            if model.last_failure:
                raise model.last_failure from None
            if isinstance(error, SystemExit):
                raise AgentError(f"{name}.work called sys.exit({error.code!r:.80}). Return the answer.") from error
            raise
        if finish is None or isinstance(finish, str):
            finish = Finish(finish or "")
        if not isinstance(finish, Finish):
            raise AgentError(f"{name}.work returned {finish!r:.80}. Return the answer, or a Finish.")
        # An agent that catches every exception must not turn a dead key into a weak model.
        if isinstance(model.last_failure, LimitReached):
            return replace(finish, stop=model.last_failure.stop)
        if model.last_failure:
            raise model.last_failure
        return finish


def _import_class(definition: Json) -> tuple[Any, str | None]:
    module_name, _, name = definition["class"].partition(":")
    if definition["folder"] not in sys.path:
        sys.path.append(definition["folder"])  # last, so that no file there can shadow a library
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"Cannot import `{module_name}` for --agent: {type(error).__name__}: {error}. "
            f"It must be installed beside scorecard, or lie in {definition['folder']}."
        ) from error
    file = getattr(module, "__file__", None)
    meant = Path(definition["folder"], f"{module_name}.py")
    if meant.is_file() and not (file and meant.samefile(file)):
        raise UsageError(f"The module name `{module_name}` is taken by {file or 'Python'}. Rename {meant}.")
    if not hasattr(module, name):
        raise UsageError(f"`{module_name}` ({file}) has no `{name}`.{nearest(name, vars(module))}")
    if not callable(getattr(getattr(module, name), "work", None)):
        raise UsageError(f"{definition['class']} is no agent: it needs a method `work(self, job)`.")
    return getattr(module, name), hashlib.sha256(Path(file).read_bytes()).hexdigest() if file else None


class _RecordingModel:
    """Writes to the transcript what the agent gives the model, so that its author need not."""

    def __init__(self, model: Model, params: Json) -> None:
        self.last_failure: Exception | None = None  # of the last call
        self._model = model
        self._params = params
        self._tools: dict[str | None, list[Json]] = {}
        self._seen: dict[str | None, list[str]] = {}
        self._call_names: dict[str, str] = {}

    def complete(
        self, messages: Sequence[Json], tools: Sequence[Json], meter: Meter, thread: str | None = None
    ) -> Reply:
        if self._tools.get(thread) != list(tools):
            self._tools[thread] = list(tools)
            meter.record("config", tools=list(tools), params=self._params, thread=thread)
        seen, given = self._seen.get(thread, []), [_essence(message) for message in messages]
        kept = next(
            (n for n, (a, b) in enumerate(zip(seen, given, strict=False)) if a != b), min(len(seen), len(given))
        )
        if kept < len(seen):
            meter.record("note", text=f"The agent kept the first {kept} messages only.", kept=kept, thread=thread)
        for message in messages[kept:]:
            self._record(message, meter, thread)
        self._seen[thread] = given
        self.last_failure = None
        try:
            reply = self._model.complete(messages, tools, meter, thread)
        except (ProviderError, LimitReached, Cancelled) as failure:
            self.last_failure = failure
            raise
        given.append(_essence(reply.message))
        self._call_names |= {call.id: call.name for call in reply.calls}
        return reply

    def _record(self, message: Json, meter: Meter, thread: str | None) -> None:
        content = message.get("content")
        text = content if isinstance(content, str) else dumps(content)
        if message.get("role") == "tool":
            call = str(message.get("tool_call_id"))
            meter.record("result", id=call, name=self._call_names.get(call), text=text, thread=thread)
        else:
            meter.record("message", role=message.get("role"), text=text, thread=thread)


def _essence(message: Json) -> str:
    return dumps([message.get("role"), message.get("content") or ""])
