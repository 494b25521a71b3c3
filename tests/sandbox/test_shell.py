"""The wire formats give the same result however their bytes are split up."""

import queue
import struct

from hypothesis import given, settings
from hypothesis import strategies as st

from scorecard.sandbox.control.shell import Shell
from scorecard.sandbox.docker.engine import EngineStream
from scorecard.util.head_and_tail import HeadAndTail

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@seeded
@given(st.lists(st.binary(max_size=40)))
def test_ends_keeps_the_head_and_the_tail_and_counts_the_rest(chunks):
    ends, whole = HeadAndTail(20), b"".join(chunks)
    for chunk in chunks:
        ends.write(chunk)
    assert ends.parts() == ((whole[:10], whole[-10:], len(whole) - 20) if len(whole) > 20 else (whole, b"", 0))


@seeded
@given(st.lists(st.binary(max_size=30)), st.integers(1, 50))
def test_an_engines_frames_are_joined(payloads, size):
    arrivals = pieces(b"".join(struct.pack(">BxxxL", 1, len(each)) + each for each in payloads), size)

    class Connection:
        def settimeout(self, seconds):
            pass

        def recv(self, size):
            return arrivals.pop(0) if arrivals else b""

    assert b"".join(iter(EngineStream(Connection()).receive, b"")) == b"".join(payloads)


@seeded
@given(st.binary(max_size=200), st.integers(1, 80), st.integers(0, 31))
def test_an_answer_ends_at_its_own_mark_only(output, size, near_miss):
    arrivals, expected = queue.Queue(), []

    class Far:
        receive = arrivals.get

        def send(self, request):
            mark = request.rpartition(b"sc_begin ")[2][:32]
            expected.append(mark[:near_miss] + b"!" + output)
            for piece in pieces(b"stale" + mark + b"\n" + expected[-1] + mark + b"7\nlate", size):
                arrivals.put(piece)

        def close(self):
            arrivals.put(b"")

    shell = Shell(Far(), "/run")
    for _ in range(2):
        heard = []
        assert (shell.call("anything", heard.append), b"".join(heard)) == ("7", expected[-1])
    shell.close()
