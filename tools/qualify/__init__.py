"""One table of what the detector must do, over radars, seas and nuisances."""
