"""Agents: the loop and tools around a model."""

from scorecard.agents.definitions import build_agent, load_definition, preset_names

__all__ = ["build_agent", "load_definition", "preset_names"]
