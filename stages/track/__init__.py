"""Scores accumulated over time and range into tracks."""
