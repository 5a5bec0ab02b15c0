"""The memory files, and the index behind `recall`."""
