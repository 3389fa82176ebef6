"""The detector's model: its trees, its clutter tail, its file and its training."""
