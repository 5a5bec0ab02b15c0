"""What the user denied to an agent, in terms that no vendor owns, and whether an action goes against it."""
