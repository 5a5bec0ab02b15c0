"""Puts our entries into the agents' settings, takes them out again, and checks them."""
