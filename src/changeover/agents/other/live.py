"""Nothing is known of an unknown CLI while it runs."""

from changeover.agents.hookless import parse_hook, parse_status, render_answer
from changeover.agents.kept import observe

__all__ = ["observe", "parse_hook", "parse_status", "render_answer"]
