"""Nothing can be observed of an unknown agent."""

from changeover.agents.engine.hookless import observe

__all__ = ["observe"]
