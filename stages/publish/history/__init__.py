"""What a run remembers: its picture, tracks, alarms, orders and clips, indexed by time."""
