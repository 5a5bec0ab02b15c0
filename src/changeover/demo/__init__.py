"""Scripted model servers and a throwaway home: the real agents, with no account and no network."""
