"""The one redactor: takes secrets and terminal controls out of text."""
