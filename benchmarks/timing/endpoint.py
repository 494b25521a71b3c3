"""The scripted endpoint, as a process. It prints its address, and then for each line of input what it saw since."""

import json
import re
import sys
from collections import deque
from pathlib import Path

from workload import CALLS, SUBMIT

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from support.provider import Call, Http, Provider, Request

finished: deque[int] = deque()


def reply(request: Request) -> Call | Http | str:
    """A conversation goes on only if the last call's output shows that it really ran."""
    turn = request.turn
    if turn and CALLS[turn - 1][1] not in request.last:
        return Http(400, f"`{CALLS[turn - 1][0]}` did not print `{CALLS[turn - 1][1]}`: {request.last[:200]}")
    if turn == len(CALLS):
        finished.append(request.number)
        return Call("bash", {"command": SUBMIT}) if SUBMIT in request.system else "The fee is added."
    command = CALLS[turn][0]
    if not turn and (noise := re.search(r"Print (\d+) bytes", request.prompt)):
        command = f"yes 'a line of a noisy build' | head -c {noise[1]}; {command}"
    return Call("bash", {"command": command})


def main() -> None:
    with Provider(reply) as provider:
        print(provider.api_base(), flush=True)
        for _ in sys.stdin:
            print(json.dumps({"requests": len(provider.requests), "finished": len(finished)}), flush=True)
            provider.requests.clear()
            finished.clear()


if __name__ == "__main__":
    main()
