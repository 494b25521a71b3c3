"""Runs inside a sandbox's Python, 3.7 or later, and hooks into pytest and unittest when the program imports them.

It imports nothing that Python has not loaded by itself until then, since a project may have a module of the same name.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HOOKS = {"_pytest.config": "for_pytest", "unittest.runner": "for_unittest"}


class _ImportWatcher:
    """Lets the other finders find a runner's module, and hooks into it once it has run."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _HOOKS:
            return None
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
                if spec:
                    _hook_after_loading(spec.loader, name)
                    return spec
        return None


def _hook_after_loading(loader: Any, name: str) -> None:
    if type(loader).__name__ != "SourceFileLoader":  # any other may serve many modules
        return
    execute = loader.exec_module

    def execute_and_hook(module: Any) -> None:
        del loader.exec_module
        execute(module)
        __import__(f"{__name__}.{_HOOKS[name]}", fromlist=["hook"]).hook(module)

    loader.exec_module = execute_and_hook


def install() -> None:
    """Watch for the runners' imports."""
    sys.meta_path.insert(0, _ImportWatcher())
