"""What several polarisations of one window say together."""
