"""Builds the handoff with no model call: extract, redact, select, render."""
