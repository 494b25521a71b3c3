"""Notices a server that cuts the prompt to fit its context and answers as if it had read it all."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from scorecard.meter import Meter
from scorecard.records import Json

_TELLING_GROWTH = 1000  # characters, which no tokenizer turns into nothing


class ClipWatch:
    def __init__(self) -> None:
        # For each conversation: its characters and its prompt tokens when the tokens last rose. None once warned.
        self._peaks: WeakKeyDictionary[Meter, dict[str | None, tuple[int, int] | None]] = WeakKeyDictionary()

    def observe(self, meter: Meter, thread: str | None, messages: Sequence[Json], prompt_tokens: int | None) -> None:
        """Warn, once for each conversation, when it has grown and its count of tokens has not."""
        peaks = self._peaks.setdefault(meter, {})
        peak = peaks.get(thread, (0, 0))
        if not prompt_tokens or peak is None:
            return
        size = sum(len(str(message.get("content") or "")) for message in messages)
        if prompt_tokens > peak[1] or size < peak[0]:
            peaks[thread] = (size, prompt_tokens)
        elif size - peak[0] >= _TELLING_GROWTH:
            peaks[thread] = None
            meter.record(
                "warning",
                text=f"The server seems to clip the prompt to a context size of about {peak[1]} tokens: the "
                "conversation grew and its token count did not. Raise the context size (Ollama: --param num_ctx=N; "
                "llama.cpp: -c N; vLLM: --max-model-len N).",
            )
