"""Time, frequency and time-frequency features of each range cell and window."""
