"""Runs one agent at a time: observe, decide, act."""
