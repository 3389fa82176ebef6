"""Golden results, and what has changed since."""
