"""The compilers and interpreters on this machine's PATH, and the least that must be shown for them to work."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from scorecard.sandbox.backend import key_of

SYSTEM_FOLDERS = tuple(
    map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/nix/store"))
)
_PROGRAMS = re.compile(
    r"(python|pip|pypy)[\d.]*|pytest|uvx?|poetry|node|np[mx]|pnpm|yarn|corepack|bun|deno|cargo(-\w+)?|rust(c|doc|up|fmt)"
    r"|go|gofmt|javac?|mvn|gradle|ruby|bundle|gcc|cc|clang|make|git|bash"
)
# What marks a folder as one toolchain's own installation, holding nothing personal.
_INSTALLATION_MARKS = (
    *("pyvenv.cfg", "conda-meta", "lib/python3*/os.py", "lib/pypy*", "lib/node_modules", "lib/rustlib"),
    *("lib/ruby", "pkg/tool", "lib/modules", "lib/maven-core*", "lib/gradle-*"),
)
_SECRETS = (".condarc", "condarc", "pip.conf", "etc/npmrc")
# A version manager's shim needs the user's home and is slow, so the program behind it is asked where it is.
_WHERE = {
    "python3": ["-c", "import sys; print(sys.executable)"],
    "node": ["-p", "process.execPath"],
    "ruby": ["-e", "puts RbConfig.ruby"],
    "go": ["env", "GOROOT"],
}


@dataclass
class Toolchains:
    path: list[Path] = field(default_factory=list)
    shown: set[Path] = field(default_factory=set)  # outside the system folders
    links: dict[Path, Path] = field(default_factory=dict)  # programs in a personal folder, and where they lead
    secrets: set[Path] = field(default_factory=set)  # files within `shown` that may hold a token
    variables: dict[str, str] = field(default_factory=dict)
    programs: list[Path] = field(default_factory=list)

    def environment(self) -> dict[str, str]:
        return {"PATH": os.pathsep.join(map(str, self.path)), "LANG": "C.UTF-8", **self.variables}

    def fingerprint(self) -> str:
        watched = list(self.programs)
        if rustup := self.variables.get("RUSTUP_HOME"):
            watched += [Path(rustup, "settings.toml"), *sorted(Path(rustup).glob("toolchains/*/bin/rustc"))]
        states = [(str(path), path.stat().st_size, path.stat().st_mtime) for path in watched if path.exists()]
        return f"{platform.system()} {platform.machine()} {key_of(states)[:16]}"

    def _add_folder(self, folder: Path) -> None:
        if folder in self.path:
            return
        self.path.append(folder)
        programs = sorted(folder / name for name in os.listdir(folder) if _PROGRAMS.fullmatch(name))
        self.programs += programs
        for program in programs:
            self._show(program)

    def _show(self, program: Path) -> None:
        """Follow a program's links, showing each step's installation, or failing that the one file."""
        if not program.exists():
            return
        target = Path(os.path.normpath(program.parent / os.readlink(program))) if program.is_symlink() else None
        if not is_under(program, (*SYSTEM_FOLDERS, Path("/etc"))):
            if root := _installation(program):
                self.shown.add(root)
                self.secrets.update(root / name for name in _SECRETS if (root / name).is_file())
            elif target:
                self.links[program] = target = program.resolve()
            else:
                self.shown.add(program)
        if target:
            self._show(target if target.exists() else program.resolve())


def find_toolchains() -> Toolchains:
    """Go through PATH, and note the programs there and the installations that they belong to."""
    found = Toolchains()
    for entry in [*os.environ.get("PATH", "").split(os.pathsep), "/usr/bin", "/bin"]:
        folder = Path(os.path.normpath(entry))
        if not folder.is_absolute() or not folder.is_dir() or not os.access(folder, os.R_OK | os.X_OK):
            continue
        is_shims = folder.name == "shims" or folder.parent.name == ".volta"
        for real in _behind_shims(folder) if is_shims else [folder]:
            found._add_folder(real)
    rustup = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    if (rustup / "toolchains").is_dir():
        found.shown.add(rustup)
        found.variables["RUSTUP_HOME"] = str(rustup)
    for name in ("RUSTUP_TOOLCHAIN", "JAVA_HOME"):
        if name in os.environ:
            found.variables[name] = os.environ[name]
    return found


def is_under(path: Path, folders: tuple[Path, ...]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _installation(program: Path) -> Path | None:
    home = Path.home()
    for folder in program.parents:
        if home.is_relative_to(folder) or folder == home / ".local":
            break
        if any(any(folder.glob(mark)) for mark in _INSTALLATION_MARKS):
            return folder
    return None


def _behind_shims(shims: Path) -> list[Path]:
    folders = []
    for name, arguments in _WHERE.items():
        if not (program := shutil.which(name, path=shims)):
            continue
        try:
            answer = subprocess.run(
                [program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, cwd="/", timeout=20, check=True
            )
        except (OSError, subprocess.SubprocessError):
            continue
        place = Path(os.fsdecode(answer.stdout.strip()))
        if place.is_absolute() and place.exists():
            folders.append(place / "bin" if place.is_dir() else place.parent)
    return folders
