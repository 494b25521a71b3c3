"""Installs a command agent once, in a sandbox, into an archive that any task's sandbox can be given."""

from __future__ import annotations

import io
import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from scorecard.errors import AgentError, TooLarge
from scorecard.files.store import sha256
from scorecard.files.tar import tar_of, with_folders
from scorecard.protocols import Layer, Progress, Sandbox, SandboxSpec
from scorecard.records import SCHEMA, Json
from scorecard.sandbox.backend import BaseBackend
from scorecard.util.atomic import replacing
from scorecard.util.caches import cache_folder, mark_used
from scorecard.util.text import last_lines

DEFAULT_IMAGE = "python:3.12-bookworm"
NODE_IMAGE = "node:22-bookworm"
TIMEOUT = 30 * 60
MAX_SIZE = 2 << 30
_HINT = (
    "It gets this machine's proxy, certificates and package mirror only with --setup-network host. "
    "After mending the agent's file, start a new run: a resume uses the archived one."
)

# `pip install X` and `npm install -g X` land in the folder that is kept, and never among the host's own packages.
_PROLOGUE = """\
export SCORECARD_TOOLS="$PWD" SCORECARD_AGENT_VERSION={version}
export PIP_TARGET="$PWD/python" npm_config_prefix="$PWD" PATH="$PWD/bin:$PATH"
"""


@dataclass(frozen=True)
class Installed:
    tools: Layer | None = None
    version: str | None = None


def install(name: str, definition: Json, backend: BaseBackend, progress: Progress, platform: str | None) -> Installed:
    """Install an agent for images of one platform, or find it in the cache."""
    texts: dict[str, str] = definition.get("files") or {}
    script, version = definition.get("install"), definition.get("version")
    packed = tar_of(with_folders({path: text.encode() for path, text in texts.items()})).read()
    files = Layer(sha256(json.dumps(texts, sort_keys=True).encode()), len(packed), lambda: io.BytesIO(packed))
    if not script:
        return Installed(files if texts else None, version)

    from filelock import FileLock

    image = backend.pull(_image(definition), progress, platform) if backend.uses_images else None
    key = sha256(json.dumps([_PROLOGUE, script, version, files.key, image, platform, backend.fingerprint()]).encode())
    stem = cache_folder("agents") / key[:32]
    archive, record = stem.with_suffix(".tar"), stem.with_suffix(".json")
    mark_used(record)
    try:
        stem.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(stem.with_suffix(".lock")):
            if (cached := _cached(archive, record)) is not None:
                return cached
            progress(f"Installing {name}{f' {version}' if version else ''}; later runs will reuse it")
            spec = SandboxSpec(
                image=image, platform=platform, files=files, for_setup=True, network=True, memory=4 << 30
            )
            sandbox = backend.start(spec)
            try:
                version = _run(name, sandbox, script, version)
                _keep(name, sandbox, archive)
            finally:
                sandbox.close()
            with archive.open("rb") as file:
                facts = {"schema": SCHEMA, "version": version, "digest": sha256(file), "size": file.tell()}
            record.write_text(json.dumps(facts), encoding="utf-8")
            return _installed(archive, facts)
    except OSError as error:
        raise AgentError(
            f"Cannot keep {name} in {stem.parent}: {error.strerror}. Free or mend it, or set SCORECARD_CACHE."
        ) from error


def _image(definition: Json) -> str:
    uses_node = {"npm", "npx", "node"} & set(definition["install"].split())
    return definition.get("install_image") or (NODE_IMAGE if uses_node else DEFAULT_IMAGE)


def _cached(archive: Path, record: Path) -> Installed | None:
    try:
        facts = json.loads(record.read_text(encoding="utf-8"))
        return _installed(archive, facts) if archive.stat().st_size == facts["size"] else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _installed(archive: Path, facts: Json) -> Installed:
    return Installed(Layer(facts["digest"], facts["size"], lambda: archive.open("rb")), facts["version"])


def _run(name: str, sandbox: Sandbox, script: str, version: str | None) -> str | None:
    """Run the script, and return the version that it wrote down, or else the one that was asked for."""
    output = sandbox.exec(_PROLOGUE.format(version=shlex.quote(version or "")) + script, timeout=TIMEOUT, strict=True)
    if output.timed_out or output.exit_code:
        how = f"took over {TIMEOUT // 60} minutes" if output.timed_out else f"failed with status {output.exit_code}"
        ending = f"Its last lines:\n{last_lines(output.text())}" if output.text().strip() else "It printed nothing."
        raise AgentError(f"The `install` of {name} {how}. {ending}\n{_HINT}")
    return sandbox.exec("head -n 1 VERSION 2>/dev/null", timeout=60).text(200).strip() or version


def _keep(name: str, sandbox: Sandbox, archive: Path) -> None:
    try:
        with replacing(archive) as sink:
            # A task's image may have another user than the one that installed.
            status = sandbox.get("chmod -R a+rX . && tar -cf - .", sink, limit=MAX_SIZE)
            if status:
                problem = f"could not be read: tar ended with status {status}"
                raise AgentError(f"What the `install` of {name} wrote {problem}.")
    except TooLarge as error:
        raise AgentError(f"The `install` of {name} wrote more than the limit of {MAX_SIZE >> 30} GiB.") from error
