"""Recordings, live feeds and the simulator, as blocks of pulses."""
