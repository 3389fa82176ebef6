"""The output folder and the recording."""
