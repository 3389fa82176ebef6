"""A turning antenna, the seas that it looks at, and targets that move in the plane."""
