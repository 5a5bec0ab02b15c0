"""Carrying the home agent's set-up to the next agent. `agents.setup` has the value and its reader."""
