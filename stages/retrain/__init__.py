"""Training, offline and while the stream runs."""
