"""AIS: hearing it, keeping the vessels that it tells of, and matching tracks with them."""
