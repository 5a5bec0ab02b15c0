"""How Claude Code and Codex are pointed at a scripted model. Each module satisfies `login.Login`."""
