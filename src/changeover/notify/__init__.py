"""Tells the user of a switch, a return, an error or a warning, on their phone or their desktop."""
