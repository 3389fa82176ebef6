"""Where a window's features are computed: in the kernels, in NumPy or on a GPU."""
