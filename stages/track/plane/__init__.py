"""Tracks in the plane: the visits of a scanning beam, joined into one picture."""
