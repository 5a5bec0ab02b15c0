"""Folders, atomic files and JSON Lines. On the hook path, so paths are plain strings."""
