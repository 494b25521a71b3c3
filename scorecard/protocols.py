"""The seams: where bytes are stored, where commands run, who answers, and who works."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Protocol

from scorecard.meter import Meter
from scorecard.outcomes import Stop
from scorecard.records import Json, Service

Progress = Callable[[str], None]  # shows one line of status
KEPT_OUTPUT = 1_000_000  # bytes of a command's output that the archive keeps, head and tail


class Store(Protocol):
    """Bytes by their SHA-256, in hexadecimal."""

    def put(self, data: bytes | IO[bytes]) -> str: ...

    def open(self, digest: str) -> IO[bytes]: ...

    def read(self, digest: str) -> bytes: ...


@dataclass(frozen=True)
class Layer:
    """A tar archive for a sandbox. Equal keys mean equal bytes, so a backend may keep it unpacked.

    It may lie on another layer, from whose files the `removed` paths are taken away before it is unpacked.
    """

    key: str
    size: int
    open: Callable[[], IO[bytes]] = field(compare=False)
    under: Layer | None = None
    removed: tuple[str, ...] = ()
    is_shared: bool = False  # many tasks have it, under layers of their own


@dataclass(frozen=True, kw_only=True)
class SandboxSpec:
    image: str | None = None  # an id from Backend.pull or Backend.build
    workdir: str | None = None  # the task's folder; None leaves it to the backend
    files: Layer | None = None  # unpacked in the task's folder
    home: Layer | None = None  # unpacked in $HOME
    tools: Layer | None = None  # an agent's own programs, at Sandbox.tools; the agent need not be able to write them
    network: bool = False
    for_setup: bool = False  # has the network that the user chose for set-up, with the host's package settings
    env: Mapping[str, str] = field(default_factory=dict)
    profile: str = ""  # shell text that exports variables for every command; it runs in the task's folder
    memory: int = 2 << 30
    cpus: float = 2
    lifetime: float = 86_400  # seconds after which the engine may remove it, should its owner vanish
    platform: str | None = None  # such as linux/amd64; None is the engine's default
    services: tuple[Service, ...] = ()  # they start only when the sandbox is told to start them
    repository: Layer | None = None  # a `.git` for the task's folder, unpacked only where there is git


@dataclass(frozen=True)
class Output:
    """How a command ended, and up to KEPT_OUTPUT bytes of stdout and stderr, `omitted` bytes apart."""

    exit_code: int
    head: bytes
    tail: bytes = b""
    omitted: int = 0
    timed_out: bool = False
    out_of_memory: bool = False

    def text(self, limit: int = KEPT_OUTPUT) -> str:
        """Give at most `limit` bytes of it as text, saying how many are left out."""
        kept = self.head + self.tail
        if not self.omitted and len(kept) <= limit:
            return kept.decode("utf-8", "backslashreplace")
        head, tail = (self.head, self.tail) if self.omitted else (kept, kept)
        head, tail = head[: limit // 2], tail[-(limit // 2) :]
        gap = f"\n[{len(kept) + self.omitted - len(head) - len(tail)} bytes left out]\n"
        return head.decode("utf-8", "backslashreplace") + gap + tail.decode("utf-8", "backslashreplace")


class Stream(Protocol):
    """The standard input and output of a process in a sandbox."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes:
        """The next bytes to come, or none at the end."""

    def close(self) -> None: ...


class Sandbox(Protocol):
    """A place where commands run.

    One thread at a time uses a sandbox, but for `close` and its streams. Failures are SandboxError.
    """

    workdir: str
    home: str
    tools: str

    def exec(
        self,
        command: str,
        *,
        timeout: float,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        strict: bool = False,
    ) -> Output:
        """Run in the task's folder until the shell exits: bash if there is one, or when `strict`, -e and pipefail."""

    def spawn(self, command: str) -> Stream:
        """Start a process that lives beside later commands. Its standard error is dropped."""

    def put(self, archive: IO[bytes], folder: str) -> None:
        """Unpack a tar archive, owned by the sandbox's user, keeping its modes and times."""

    def get(self, command: str, sink: IO[bytes], *, limit: int, stdin: bytes = b"") -> int:
        """Run one of our own commands in `sh`, copy its exact output and return its status. TooLarge past `limit`."""

    def end_processes(self) -> None:
        """Kill all that commands and `spawn` left running, however it hid."""

    def interact(self) -> int:
        """Give the user's terminal a shell in the task's folder."""

    def close(self) -> None: ...


class Backend(Protocol):
    name: str
    uses_images: bool
    fixed_paths: bool  # every sandbox has the same `workdir` and `home`, so what `setup` wrote can be reused

    def pull(self, image: str, progress: Progress) -> str:
        """The image's id, fetching it if it is missing."""

    def build(self, context: Layer, dockerfile: str, progress: Progress) -> str: ...

    def fingerprint(self) -> str:
        """What, besides the image, decides how a command behaves here: the host's toolchains, where they are used."""

    def warnings(self, spec: SandboxSpec) -> list[str]:
        """The limits that it cannot enforce. A network that it cannot cut is a UsageError, unless allowed."""

    def start(self, spec: SandboxSpec) -> Sandbox: ...

    def remove_orphans(self) -> int:
        """Remove the sandboxes of this host whose owner is dead."""

    def remove_caches(self) -> int: ...

    def close(self) -> None:
        """Remove every live sandbox, so that calls in other threads fail, and wait for removals under way."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # as the model wrote them, which may not be JSON


@dataclass(frozen=True)
class Reply:
    """A model's answer to one request.

    `message` goes back to the provider unchanged. `finish` is `stop`, `length`, `refusal` or `malformed`.
    """

    text: str
    calls: tuple[ToolCall, ...]
    finish: str
    message: Json


class Model(Protocol):
    def complete(
        self, messages: Sequence[Json], tools: Sequence[Json], meter: Meter, thread: str | None = None
    ) -> Reply:
        """One reply to OpenAI-style messages, retried, priced and recorded through the meter."""


@dataclass(frozen=True)
class Job:
    """All that an agent has for one attempt."""

    prompt: str
    sandbox: Sandbox
    model: Model
    meter: Meter
    command_timeout: float


@dataclass(frozen=True)
class Finish:
    answer: str = ""
    stop: Stop = "done"


class Agent(Protocol):
    def work(self, job: Job) -> Finish:
        """Do the job. LimitReached may be left to propagate. One agent serves many attempts at once."""


def chunks(stream: IO[bytes], size: int = 1 << 18) -> Iterable[bytes]:
    return iter(lambda: stream.read(size), b"")
