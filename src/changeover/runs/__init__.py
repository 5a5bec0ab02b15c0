"""The small files that tie a supervisor to its agent's hooks and to other commands."""
