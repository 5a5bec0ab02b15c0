"""Our own files: where each one is, and how it is read and written."""
