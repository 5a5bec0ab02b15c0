"""An unknown agent is never launched."""

from changeover.agents.engine.hookless import was_read_only

__all__ = ["was_read_only"]
