"""What the rubrics and reference answers of explain-02 and explain-08 claim, tried on the tasks' own code."""

import importlib
import random
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
INCIDENT = [(30, 24), (10, 95), (140, 24)]  # seconds, and requests a second


@pytest.fixture
def queue(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "sandboxes/worker-queue")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("workqueue.replay")
    for name in list(sys.modules):
        if name.partition(".")[0] == "workqueue":
            del sys.modules[name]


def last_minute(queue, phases=INCIDENT, **settings):
    """Return the mean of each figure in the log's last twelve lines, each of which covers five seconds."""
    lines = [line for _, line in queue.replay(phases, queue.Settings(**settings))][-12:]
    rows = [dict(re.findall(r"(\w+)=(\d+)", line)) for line in lines]
    return {name: sum(int(row[name]) for row in rows) / len(rows) for name in rows[0]}


def unchanged(queue):
    pass


def drop_abandoned_jobs(queue):
    class Gateway(queue.Gateway):
        def _cancel(self, job_id):
            self.broker._waiting = [job for job in self.broker._waiting if job.id != job_id]
            return super()._cancel(job_id)

    queue.Gateway = Gateway


def skip_jobs_older_than(age):
    def change(queue):
        class Broker(queue.Broker):
            def lease(self, worker):
                self._waiting = [job for job in self._waiting if self.clock() - job.submitted_at < age]
                return super().lease(worker)

        queue.Broker = Broker

    return change


def newest_first(queue):
    class Broker(queue.Broker):
        def submit(self, payload):
            job = super().submit(payload)
            self._waiting.insert(0, self._waiting.pop())
            return job

    queue.Broker = Broker


def jitter(queue):
    chance = random.Random(1)

    class Gateway(queue.Gateway):
        def _pause(self, request):
            super()._pause(request)
            request.due_at += chance.randrange(2000)

    queue.Gateway = Gateway


def retry_budget(share):
    def change(queue):
        class Gateway(queue.Gateway):
            allowance = 0

            def accept(self, payload):
                self.allowance = min(10, self.allowance + share)
                super().accept(payload)

            def _pause(self, request):
                if self.allowance >= 1:
                    self.allowance -= 1
                else:
                    request.tries = self.settings.request_tries
                super()._pause(request)

        queue.Gateway = Gateway

    return change


REMEDIES = {
    "skip what cannot finish": (skip_jobs_older_than(1900), {}),
    "depth 60": (unchanged, {"max_depth": 60}),
    "depth 70": (unchanged, {"max_depth": 70}),
    "newest first": (newest_first, {}),
    "one try": (unchanged, {"request_tries": 1}),
    "a tenth of a retry": (retry_budget(0.1), {}),
    "half a retry": (retry_budget(0.5), {}),
    "drop abandoned jobs, and two tries": (drop_abandoned_jobs, {"request_tries": 2}),
    "eight workers": (unchanged, {"workers": 8}),
    "a time-out of 12 s": (unchanged, {"request_timeout_ms": 12_000}),
}
FALSE_REMEDIES = {
    "the team's plan": (unchanged, {"workers": 6, "max_depth": 800}),
    "seven workers": (unchanged, {"workers": 7}),
    "depth 80": (unchanged, {"max_depth": 80}),
    "a longer pause": (unchanged, {"request_pause_ms": 5000}),
    "jitter": (jitter, {}),
    "two tries": (unchanged, {"request_tries": 2}),
    "drop abandoned jobs": (drop_abandoned_jobs, {}),
    "skip expired jobs": (skip_jobs_older_than(2000), {}),
}


@pytest.mark.parametrize(("change", "settings"), REMEDIES.values(), ids=REMEDIES)
def test_a_remedy_that_earns_the_marks_ends_the_incident(queue, change, settings):
    change(queue)
    figures = last_minute(queue, **settings)
    assert figures["ok"] > 0.99 * figures["requests"]


@pytest.mark.parametrize(("change", "settings"), FALSE_REMEDIES.values(), ids=FALSE_REMEDIES)
def test_a_remedy_that_does_not_earn_them_leaves_it_going(queue, change, settings):
    change(queue)
    figures = last_minute(queue, **settings)
    assert figures["ok"] < 0.02 * figures["requests"]


def test_the_figures_of_the_incident(queue):
    figures = last_minute(queue)
    assert (figures["ok"], figures["completed"], figures["run_p50"]) == (0, 40 * 5, 100)
    assert figures["enqueued"] + figures["rejected"] == pytest.approx(72 * 5, rel=0.03)
    assert figures["wait_p50"] == pytest.approx(10_000, rel=0.01)
    assert last_minute(queue, workers=6, max_depth=800)["wait_p50"] == pytest.approx(13_000, rel=0.03)
    assert last_minute(queue, [(90, 95)], max_depth=60)["wait_p50"] == pytest.approx(1500, rel=0.03)
    assert last_minute(queue, [(90, 24)])["failed"] == 0  # so a restart ends it
    drop_abandoned_jobs(queue)
    assert 1900 < last_minute(queue)["wait_p50"] < 2000


@pytest.mark.parametrize(
    ("task", "log"), [("explain-02", "worker-queue/logs/incident.log"), ("explain-08", "pastebin-lite/logs/access.log")]
)
def test_the_quoted_lines_are_in_the_log(task, log):
    quoted = re.findall(r"(?m)^    (\d\d:.*)", (ROOT / "rubrics" / task / "solution.md").read_text("utf-8"))
    assert quoted
    assert set(quoted) <= set((ROOT / "sandboxes" / log).read_text("utf-8").splitlines())


# Each variant of the limiter is its source with these replacements.
RESET = "bucket.updated = now;"
LIMITERS = {
    "unchanged": {},
    "fractions": {
        " / 60_000": "",
        "tokens: self.burst": "tokens: self.burst * 60_000",
        "self.burst.min": "(self.burst * 60_000).min",
        "tokens == 0": "tokens < 60_000",
        "-= 1": "-= 60_000",
    },
    "spent_time": {RESET: "bucket.updated += earned * 60_000 / self.per_minute;"},
    "not_on_refusal": {RESET: "if bucket.tokens > 0 { bucket.updated = now; }"},
}
DRIVER = """
fn main() {
    let words: Vec<String> = std::env::args().collect();
    let burst = words[2].parse().unwrap();
    let mut allow: Box<dyn FnMut(&str, u64) -> bool> = match words[1].as_str() { ARMS _ => panic!() };
    for pair in words[3..].chunks(2) {
        println!("{}", allow(&pair[0], pair[1].parse().unwrap()));
    }
}
"""
ARM = '"NAME" => { let mut it = NAME::Limiter::new(burst, 6); Box::new(move |peer, now| it.allow(peer, now)) }'


@pytest.fixture(scope="module")
def limiter(tmp_path_factory):
    """Return a function that says which of some uploads, each an address and a time, a variant allows."""
    folder = tmp_path_factory.mktemp("limiter")
    program = DRIVER.replace("ARMS", "\n".join(ARM.replace("NAME", name) for name in LIMITERS))
    for name, replacements in LIMITERS.items():
        source = (ROOT / "sandboxes/pastebin-lite/src/limiter.rs").read_text("utf-8")
        for old, new in replacements.items():
            assert source.count(old) == 1
            source = source.replace(old, new)
        program += f"mod {name} {{ {source} }}"
    (folder / "main.rs").write_text(program)
    subprocess.run(["rustc", "--edition", "2021", "main.rs"], cwd=folder, check=True)

    def allowed(name, uploads, burst=5):
        words = [str(word) for upload in uploads for word in upload]
        printed = subprocess.check_output([folder / "main", name, str(burst), *words], text=True)
        return [line == "true" for line in printed.splitlines()]

    return allowed


def every(seconds, minutes=20):
    return [("client", now * 1000) for now in range(0, minutes * 60, seconds)]


def test_the_limiter_gives_the_log_also_with_each_address_alone(limiter):
    log = (ROOT / "sandboxes/pastebin-lite/logs/access.log").read_text("utf-8")
    for address in (r"\S+", "192.0.2.44", "198.51.100.7"):
        rows = re.findall(rf"(?m)^(\S+) ({address}) POST /pastes (201|429)", log)
        uploads = []
        for time, peer, _ in rows:
            since_midnight = datetime.strptime(time, "%H:%M:%S.%f") - datetime(1900, 1, 1)
            uploads.append((peer, round(since_midnight.total_seconds() * 1000)))
        assert rows
        assert limiter("unchanged", uploads) == [status == "201" for _, _, status in rows]


def test_short_gaps_earn_nothing_whatever_the_burst(limiter):
    for burst in (5, 50):
        assert sum(limiter("unchanged", every(4), burst)) == burst
    assert sum(limiter("unchanged", every(9))) == 5
    assert all(limiter("unchanged", every(10)))
    assert all(limiter("unchanged", every(15)))


@pytest.mark.parametrize(("name", "a_minute"), [("fractions", 6), ("spent_time", 6), ("not_on_refusal", 5)])
def test_what_each_change_gives_a_client_that_retries_every_four_seconds(limiter, name, a_minute):
    last_ten_minutes = limiter(name, every(4))[-150:]
    assert sum(last_ten_minutes) == 10 * a_minute
