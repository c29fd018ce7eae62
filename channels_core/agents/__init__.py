"""Agents. Each is a function of a Turn: our model loop, an adapter, or the app's own."""

from channels_core.agents.resolve import resolve
from channels_core.agents.turn import Agent, Command, Turn

__all__ = ["Agent", "Command", "Turn", "resolve"]
