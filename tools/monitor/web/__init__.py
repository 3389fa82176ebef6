"""The web console, and the report of a finished run."""
