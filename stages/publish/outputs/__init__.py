"""Tracks and metrics for other equipment."""
