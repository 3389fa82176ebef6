"""Naming radar chips by plain measures, which needs only a few hundred examples."""
