"""Nothing is known of an unknown CLI while it runs."""

from changeover.agents.engine.hookless import observe, parse_hook, parse_status, render_answer

__all__ = ["observe", "parse_hook", "parse_status", "render_answer"]
