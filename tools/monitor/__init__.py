"""Watching a run and giving it orders, in a terminal or a browser."""
