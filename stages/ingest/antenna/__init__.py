"""Following where the antenna points, and fitting windows to its dwells and sweeps."""
