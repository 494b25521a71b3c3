"""What the user chose for every sandbox of a backend."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class BackendOptions:
    setup_network: str | None = None  # "host" gives set-up this machine's network and package settings
    allow_network: bool = False
    hidden_paths: tuple[Path, ...] = ()  # never shown, even where they lie under a folder that is
