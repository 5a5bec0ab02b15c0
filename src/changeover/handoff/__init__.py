"""Builds the handoff with no model call: extract, redact, select, render.

Start at `build`. `turns`, `history` and `requests` read the transcripts, and `git` reads the repository.
`words`, `story` and `standing` offer pieces of text, which `quoting` has redacted. `budget` chooses among the
pieces, `render` writes them out, and `bundle` stores the result.
"""
