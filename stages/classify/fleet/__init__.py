"""A wide fleet of simulated vessels, at every aspect, for the bundled models."""
