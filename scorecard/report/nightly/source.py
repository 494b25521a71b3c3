"""Where a CI machine can get this release. It is on no package index, so a bare name would fetch a stranger's."""

from __future__ import annotations

import json
import re
import subprocess
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from scorecard.records import Json


def repository_root(folder: Path) -> Path:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def installed_from() -> Json:
    """The installer's record (direct_url.json), or one like it for a checkout that runs in place."""
    try:
        record: Json = json.loads(metadata.distribution("scorecard-runner").read_text("direct_url.json") or "")
    except (metadata.PackageNotFoundError, ValueError):
        checkout = Path(__file__).parents[3]
        return {"url": checkout.as_uri(), "dir_info": {}} if (checkout / "pyproject.toml").exists() else {}
    return record


def source_for_pip(record: Json, root: Path) -> str | None:
    """None when the release came from a place that only this machine has."""
    url, vcs = record.get("url"), record.get("vcs_info")
    if not url:
        return None
    subdirectory = f"#subdirectory={record['subdirectory']}" if record.get("subdirectory") else ""
    if not url.startswith("file:"):
        return (f"{vcs['vcs']}+{_public(url)}@{vcs['commit_id']}" if vcs else _public(url)) + subdirectory
    path = Path(unquote(urlsplit(url).path)).resolve()
    if not vcs and path.is_relative_to(root) and (path == root or _git(root, "ls-files", "--", str(path))):
        return f"./{path.relative_to(root).as_posix()}".removesuffix("/.")
    if not (path / ".git").exists():
        return None
    remote = re.sub(r"^([\w.-]+@[\w.-]+):/?", r"ssh://\1/", _git(path, "remote", "get-url", "origin"))
    commit = vcs["commit_id"] if vcs else _git(path, "rev-parse", "HEAD")
    if not remote.startswith(("https://", "http://", "ssh://")) or not commit:
        return None
    return f"git+{_public(remote)}@{commit}{subdirectory}"


def _public(url: str) -> str:
    """Without a password or token. A CI machine has no SSH key, so the big hosts are asked over HTTPS."""
    url = re.sub(r"^ssh://git@(github\.com|gitlab\.com|codeberg\.org)/", r"https://\1/", url)
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def _git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", "-C", str(folder), *arguments], capture_output=True, check=True, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode("utf-8", "replace").strip()
