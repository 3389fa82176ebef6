"""Large arrays for stages on this machine, lent from shared memory in place of being sent."""
