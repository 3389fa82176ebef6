"""The compiled kernels, and the constants that they share with their array twin."""
