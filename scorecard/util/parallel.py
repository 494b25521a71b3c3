"""A pool of threads that never holds up an exit."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    """Call a function on each item in up to `jobs` threads, and yield the results as they come.

    Items are taken in order, one at a time, and none is taken after an error or an interrupt. The first error is
    raised. Python turns a StopIteration into a RuntimeError on the way, as in any generator.
    """
    pending = iter(items)
    taking = threading.Lock()
    stop = threading.Event()
    results: queue.SimpleQueue[tuple[R] | BaseException | None] = queue.SimpleQueue()

    def work() -> None:
        try:
            while not stop.is_set():
                with taking:
                    try:
                        item = next(pending)
                    except StopIteration:
                        break
                results.put((function(item),))
        except BaseException as error:
            stop.set()
            results.put(error)
        results.put(None)

    if isinstance(items, Sized):
        jobs = min(jobs, len(items))
    for _ in range(jobs):
        threading.Thread(target=work, daemon=True).start()
    try:
        while jobs:
            result = results.get()
            if result is None:
                jobs -= 1
            elif isinstance(result, BaseException):
                raise result
            else:
                yield result[0]
    finally:
        stop.set()
