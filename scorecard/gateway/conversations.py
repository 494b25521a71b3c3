"""Turns requests, each of which repeats all that went before, into a transcript that says everything once."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from scorecard.provider.dialects.base import Item
from scorecard.records import Json

ExitCode = Callable[[str | None, str, bool], int | None]  # from a result's tool, text and error flag
_MODELS_OWN = ("assistant", "call", "link")


@dataclass
class Thread:
    name: str | None  # None is the main conversation
    kind: tuple[str, bool]  # its model, and whether it has tools
    said: set[bytes] = field(default_factory=set)  # the model's own items, by their marks
    given: Counter[bytes] = field(default_factory=Counter)
    last_request: list[bytes] = field(default_factory=list)
    tools: bytes = b""
    params: bytes = b""
    calls: list[tuple[str, str | None]] = field(default_factory=list)  # ids and names, of those with no result yet
    answered: list[tuple[str, str | None]] = field(default_factory=list)


class Conversations:
    """Sorts requests into conversations. One thread at a time may use it.

    The main conversation is the first or, with `main_has_tools`, the first that has tools.
    """

    def __init__(self, record: Callable[..., None], main_has_tools: bool, exit_code: ExitCode | None) -> None:
        self._record = record
        self._main_has_tools = main_has_tools
        self._exit_code = exit_code
        self._threads: list[Thread] = []
        self._unnamed_calls = 0

    def hear(self, model: str, items: Sequence[Item], tools: list[Json], params: Json) -> Thread:
        """Record what is new in a request."""
        items = [item for item in items if item.kind != "reasoning" and (item.text or item.kind != "assistant")]
        marks = list(_marks(items))
        thread = self._thread_of((model, bool(tools)), marks)
        thread.last_request = marks
        self._note_config(thread, tools, params)
        counts: Counter[bytes] = Counter()
        for item, mark in zip(items, marks, strict=True):
            counts[mark] += 1
            if item.kind in _MODELS_OWN:
                if mark not in thread.said:
                    thread.said.add(mark)
                    self._note(thread, item)
            elif counts[mark] > thread.given[mark]:
                self._note(thread, item)
        thread.given |= counts
        return thread

    def note_reply(self, thread: Thread, items: Sequence[Item]) -> list[str]:
        """Remember a reply, which later requests will repeat, and return an id for each of its calls."""
        thread.said.update(_mark(item) for item in items if item.kind in _MODELS_OWN)
        ids = []
        for item in items:
            if item.kind == "call":
                if not item.id:
                    self._unnamed_calls += 1
                ids.append(item.id or f"call-{self._unnamed_calls}")
                thread.calls.append((ids[-1], item.name))
        return ids

    def _thread_of(self, kind: tuple[str, bool], marks: list[bytes]) -> Thread:
        """A request goes on with the conversation that it quotes the most replies of, or that it tries again."""

        def likeness(thread: Thread) -> tuple[int, int]:
            quoted = len(thread.said.intersection(marks))
            extends = marks[: len(thread.last_request)] == thread.last_request
            if not quoted and not extends:
                return 0, 0
            return quoted, len(thread.given.keys() & marks)

        best = max((thread for thread in self._threads if thread.kind == kind), key=likeness, default=None)
        if best is not None and likeness(best) > (0, 0):
            return best
        sides = sum(thread.name is not None for thread in self._threads)
        is_main = sides == len(self._threads) and (kind[1] or not self._main_has_tools)
        name = None if is_main else f"side-{sides + 1}"
        self._threads.append(Thread(name, kind))
        return self._threads[-1]

    def _note_config(self, thread: Thread, tools: list[Json], params: Json) -> None:
        tools_mark, params_mark = _digest(tools), _digest(params)
        if tools_mark != thread.tools:
            self._record("config", tools=tools, params=params, thread=thread.name)
        elif params_mark != thread.params:
            self._record("config", params=params, thread=thread.name)
        thread.tools, thread.params = tools_mark, params_mark

    def _note(self, thread: Thread, item: Item) -> None:
        if item.kind == "result":
            # A program may send an old result again in other words, such as cut short to save room.
            call = next((each for each in (*thread.calls, *thread.answered) if _answers(item, *each)), None)
            if call and call in thread.calls:
                thread.answered.insert(0, thread.calls.pop(thread.calls.index(call)))
            call_id, name = call or (item.id, item.name)
            status = None
            if self._exit_code:
                status = self._exit_code(name, item.text, item.error)
            fields = {"text": item.text, "exit_code": status, "error": item.error}
            self._record("result", id=call_id, name=name, **fields, thread=thread.name)
        elif item.kind == "call":  # one that the program wrote, or brought from another conversation
            self._record("message", role="assistant", text=f"{item.name}({item.text})", thread=thread.name)
        elif item.kind != "link":
            self._record("message", role=item.kind, text=item.text, thread=thread.name)


def _answers(result: Item, call_id: str, name: str | None) -> bool:
    if result.id:
        return _plain(result.id) == _plain(call_id)
    return result.name == name


def _plain(call_id: str) -> str:
    """Some programs strip the punctuation from an id before they send it back."""
    return "".join(filter(str.isalnum, str(call_id)))


def _marks(items: Sequence[Item]) -> Iterator[bytes]:
    """The same words after another reply are another message, so a mark takes in the reply before it."""
    after = b""
    for item in items:
        if item.kind in _MODELS_OWN:
            after = _mark(item)
            yield after
        elif item.id or item.kind == "system":
            yield _mark(item)
        else:
            yield _mark(item) + after


def _mark(item: Item) -> bytes:
    if item.kind == "call" and item.id:  # by id alone: programs tidy the arguments
        return _digest(["call", _plain(item.id)])
    content: object = item.text.strip()
    if item.kind == "call":
        with suppress(ValueError):
            content = json.loads(item.text)
    return _digest([item.kind, item.id, item.name, content])


def _digest(value: object) -> bytes:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=12).digest()
