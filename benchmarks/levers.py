"""What `--agent lean` and `--no-cache` do to the requests: python benchmarks/levers.py [BACKEND]

A scripted endpoint plays the same five replies on every task of builtin:quick, in Anthropic's API, and keeps what it is
sent. No model takes part, so this shows bytes and breakpoints, and nothing of billing or of skill.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

import scorecard
from scorecard.suite import builtin_path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.provider import Provider, bash, by_prompt, call, steps

MARK = re.compile(r', "cache_control": \{[^}]*\}')


def edits_of(patch):
    """A patch as `edit` calls, one for each hunk."""
    for path, hunks in re.findall(r"^\+\+\+ b/(\S+).*\n((?:(?:@@|[ +]|-(?!-- a/)).*\n|\n)+)", patch, re.MULTILINE):
        for hunk in re.split(r"^@@.*\n", hunks, flags=re.MULTILINE)[1:]:
            lines = hunk.splitlines()
            old, new = ("\n".join(line[1:] for line in lines if not line.startswith(sign)) for sign in "+-")
            yield call("edit", path=path, old=old, new=new)


def script_for(task):
    patch = builtin_path("quick").parent / "rubrics" / task.id / "solution.patch"
    edits, test = list(edits_of(patch.read_text(encoding="utf-8"))), bash("python3 -m unittest")
    return steps(bash("ls"), bash("cat *.py"), edits, test, "Fixed, and the tests pass.")


def breakpoints(request):
    """Where a request is marked: `system`, and messages by their number."""
    places = {"system": request.body.get("system"), **dict(enumerate(request.messages, 1))}
    return "+".join(str(place) for place, content in places.items() if MARK.search(json.dumps(content))) or "-"


def repeated_share(requests):
    """The share of the bytes that lies before a breakpoint which the conversation's previous request also had."""

    def prefix(request, messages):
        return MARK.sub("", json.dumps([request.body["tools"], request.body["system"], request.messages[:messages]]))

    repeated, whole, previous = 0, 0, {}
    for request in requests:
        whole += len(prefix(request, None))
        earlier = previous.get(request.prompt)
        if earlier and str(length := len(earlier.messages)) in breakpoints(request).split("+"):
            repeated += len(prefix(request, length)) if prefix(request, length) == prefix(earlier, None) else 0
        previous[request.prompt] = request
    return repeated / whole


def measure(agent, *, no_cache=False, backend=None):
    tasks = scorecard.load_suite("builtin:quick").tasks
    script = by_prompt({task.settings["prompt"].strip(): script_for(task) for task in tasks})
    with Provider(script) as provider, tempfile.TemporaryDirectory() as results:
        (run,) = scorecard.run(
            "builtin:quick",
            model="anthropic/scripted",
            api_base=provider.url,
            agent=agent,
            repeat=1,
            no_cache=no_cache,
            backend=backend,
            results=results,
        )
    if run.counts["pass"] != len(tasks):
        sys.exit(f"The script should solve every task, but gave {run.counts}.")
    requests = provider.requests
    return {
        "agent": agent + " --no-cache" * no_cache,
        "requests": len(requests),
        "bytes": sum(request.size for request in requests),
        "breakpoints of one attempt": ", ".join(breakpoints(r) for r in requests if r.prompt == requests[0].prompt),
        "repeated before a breakpoint": f"{repeated_share(requests):.0%}",
    }


if __name__ == "__main__":
    backend = sys.argv[1] if len(sys.argv) > 1 else None
    full, lean = measure("full", backend=backend), measure("lean", backend=backend)
    rows = [full, lean, measure("full", no_cache=True, backend=backend)]
    print(tabulate(rows, headers="keys", tablefmt="github", intfmt=","))
    print(f"\nlean sends {1 - lean['bytes'] / full['bytes']:.0%} fewer bytes than full.")
