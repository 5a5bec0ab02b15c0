"""Helpers that adapters share. Those on the hook path stay one level up, where they load faster."""
