"""The detectors that seastare is set beside."""
