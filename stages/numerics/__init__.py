"""Numerical tools that know nothing of radar: compilation, vector lanes and statistics."""
