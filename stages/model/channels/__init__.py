"""A detector for several polarisations, built on the detector for one."""
