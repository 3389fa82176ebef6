"""Detection quality against the truth, beside other detectors."""
