"""Unified diffs, applied to a tree and written from its changes, with no git or patch program."""

from scorecard.files.patches.apply import apply_patch
from scorecard.files.patches.render import render_patch

__all__ = ["apply_patch", "render_patch"]
