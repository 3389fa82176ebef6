"""The past of a run as an operator is shown it, in the console and in a report."""
