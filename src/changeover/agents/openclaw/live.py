"""OpenClaw calls no hook of ours. Its gauge is that of the last copy of the session."""

from changeover.agents.engine.hookless import observe, parse_hook, parse_status, render_answer

__all__ = ["observe", "parse_hook", "parse_status", "render_answer"]
