"""The hook's fast path: it draws the status line and answers "nothing to do".

Agents call us at every prompt and tool, so this package imports nothing else of ours and next to nothing of
the standard library. Its values are plain JSON, and it decides nothing: `hooks/` leaves it a plan, and takes
every call that the plan does not cover. The rest of the program imports what it shares with this package.
"""
