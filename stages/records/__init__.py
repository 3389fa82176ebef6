"""The typed records of a run, and the bodies of its messages."""
