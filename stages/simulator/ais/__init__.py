"""The AIS of a scenario's vessels."""
