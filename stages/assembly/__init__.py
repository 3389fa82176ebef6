"""A whole run: its settings, and the part of them that each stage is given."""
