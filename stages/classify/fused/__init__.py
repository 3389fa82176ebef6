"""One answer for each track, from its profiles, its images, its motion and AIS."""
