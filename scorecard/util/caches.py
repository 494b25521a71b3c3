"""Where scorecard keeps what it can make again."""

import os
from pathlib import Path


def cache_folder(name: str = "") -> Path:
    if chosen := os.environ.get("SCORECARD_CACHE"):
        return Path(chosen).absolute() / name
    import platformdirs

    return platformdirs.user_cache_path("scorecard") / name
