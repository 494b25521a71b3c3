"""A night unattended: hundreds of right fixes, under seeded faults of the machine and the provider.

None may end as `fail`. After one resume all have passed, and no finished attempt has been bought again. The seed
fixes which faults come and at which request. What each one strikes depends on timing.
"""

import json
import random
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import closing, suppress

import pytest
from support.engine import BUSYBOX_IMAGE, use_engine
from support.faults import EngineRelay, SmallDisk
from support.provider import Http, bash, steps

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

TASKS = 4
# The check computes, and needs both the fix and what `setup` cached, which is large enough to be kept unpacked.
TASK = {
    "prompt": "Mend notes.txt.",
    "setup": "mkdir node_modules && echo dep >node_modules/dep && head -c 5000000 /dev/zero >node_modules/large",
    "verify": "i=0; while [ $i -lt 3000 ]; do i=$((i+1)); done; cat node_modules/dep notes.txt >seen; grep fixed seen",
    "timeout": 40,
    "command_timeout": 10,
    "verify_timeout": 10,
}
RIGHT_FIX = steps(bash("echo fixed >new && mv new notes.txt"), "Done.")
PROVIDER_FAULTS = (Http(500), Http(503), Http(429, headers={"retry-after": "1"}), Http(200, b"<html>a proxy</html>"))
QUIET = {"stdout": subprocess.DEVNULL}


class Night:
    """The provider's script. It also sets off the machine's faults, one at a time, at the requests that it drew."""

    def __init__(self, seed, requests, faults, last):
        chance = random.Random(seed)
        numbers = range(10, requests)
        self._machine = dict(zip(chance.sample(numbers, len(faults)), faults, strict=True)) | last
        self._provider = {number: chance.choice(PROVIDER_FAULTS) for number in chance.sample(numbers, requests // 25)}
        self._one_at_a_time = threading.Lock()
        self._threads = []
        self.struck = Counter()

    def __call__(self, request):
        if fault := self._machine.get(request.number):
            self._threads.append(threading.Thread(target=self._strike, args=(fault,)))
            self._threads[-1].start()
        return self._provider.get(request.number, RIGHT_FIX)

    def wait(self):
        for thread in self._threads:
            thread.join()

    def _strike(self, fault):
        with self._one_at_a_time, suppress(FileNotFoundError):  # the runner may have ended
            fault()
            self.struck[fault.__name__] += 1


@pytest.fixture
def night_space(space, monkeypatch):
    monkeypatch.setenv("SCORECARD_CACHE", str(space.folder / "cache"))
    monkeypatch.setenv("SCORECARD_RETRIES", "1")
    space.suite(*(TASK | {"id": f"t{n}", "files": {"notes.txt": f"broken {n}\n"}} for n in range(TASKS)))
    return space


def suspend_for(runner, seconds):
    runner.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    runner.send_signal(signal.SIGCONT)


def zero(paths):
    for path in paths:
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size))


def require_a_clean_morning(space, planned):
    rows = [json.loads(path.read_bytes()) for path in space.folder.glob("results/*/t*/rep*/**/result.json")]
    assert {row["outcome"] for row in rows} == {"pass", "error"}
    passed = {row["id"]: space.file(row, "transcript.jsonl").read_bytes() for row in rows if row["outcome"] == "pass"}
    assert len(passed) > planned / 2
    print("Before the resume:", Counter((row["outcome"], row["explanation"][:60]) for row in rows))

    zero(space.folder.glob("results/objects/*/*"))
    zero(space.folder.glob("cache/starts/*.tar"))
    space.provider.script = RIGHT_FIX
    space.provider.requests.clear()
    rows = space.json("run", "--resume", "latest", status=0)["attempts"]
    assert Counter(row["outcome"] for row in rows) == {"pass": planned}
    assert sum(request.turn == 0 for request in space.provider.requests) <= planned - len(passed)
    assert all(space.file({"id": name}, "transcript.jsonl").read_bytes() == was for name, was in passed.items())


def test_a_night_of_faults_on_this_machine(night_space, request):
    space, repeat = night_space, 60
    disk = SmallDisk(space.folder / "small", 200)

    def fill_the_disk():
        disk.fill()
        time.sleep(1.5)
        disk.free()

    def remove_a_sandbox():
        for work in list(disk.path.glob("scorecard-*/*/work"))[:1]:
            subprocess.run(["rm", "-rf", work.parent], check=False)

    def suspend():
        suspend_for(runner, 12)

    def thin_the_cache():
        for path in space.folder.glob("cache/unpacked/*/node_modules"):
            shutil.rmtree(path, ignore_errors=True)

    def zero_the_cache():
        zero(space.folder.glob("cache/starts/*.tar"))

    def kill():
        runner.kill()

    requests = 2 * TASKS * repeat - 60
    faults = [*[fill_the_disk, remove_a_sandbox] * 6, *[thin_the_cache, zero_the_cache] * 3, suspend, suspend]
    space.provider.script = night = Night(17, requests, faults, {requests: kill})
    runner = disk.spawn("run", *space.provider.flags(), "--repeat", repeat, "--jobs", 8, **QUIET)
    request.addfinalizer(runner.kill)
    runner.wait()
    night.wait()
    assert night.struck.keys() == {fault.__name__ for fault in (*faults, kill)}
    require_a_clean_morning(space, TASKS * repeat)


def test_a_night_of_faults_in_the_engine(night_space, monkeypatch, request):
    space, repeat = night_space, 15
    use_engine()

    def freeze():
        relay.freeze()
        time.sleep(35)  # past a command's limit, and the time that a shell gets to confirm the kill
        relay.thaw()

    def restart():
        relay.stop()
        time.sleep(4)
        relay.start()

    def suspend():
        suspend_for(runner, 12)

    with closing(EngineRelay()) as relay:
        monkeypatch.setenv("DOCKER_HOST", relay.address)
        monkeypatch.setenv("SCORECARD_BACKEND", "docker")
        monkeypatch.setenv("SCORECARD_IMAGE", BUSYBOX_IMAGE)
        faults = [freeze, restart, restart, restart, suspend]
        space.provider.script = night = Night(17, 2 * TASKS * repeat - 30, faults, {})
        runner = space.spawn("run", *space.provider.flags(), "--repeat", str(repeat), stderr=None, **QUIET)
        request.addfinalizer(runner.kill)
        runner.wait()
        night.wait()
        assert night.struck.total() == len(faults)
        require_a_clean_morning(space, TASKS * repeat)
