"""The user's settings: their schema, and how they are read."""
