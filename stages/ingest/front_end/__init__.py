"""What is done to a receiver's pulses before they are cut into windows."""
