"""A seeded, streaming sea with targets on it, and the truth."""
