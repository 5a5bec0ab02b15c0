"""Files, processes and the terminal, with nothing particular to agents or tasks."""
