"""Carries a coding task from one AI agent to the next at a usage limit, and brings it back."""
