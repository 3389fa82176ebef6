"""The columns of a cell's profile, which depends on that cell's samples alone."""

# PEAK is the scale divided out; it is 0 for a dead cell. These frequencies are in turns a sample
# of the presummed series.
PEAK, AMPLITUDE, HURST, PEAK_HEIGHT, ENTROPY, PEAK_TURNS, CENTROID_RE, CENTROID_IM = range(8)
# Columns of each line, from SLOW_LINE and FAST_LINE. TURNS is in turns a pulse.
GAIN, STEADINESS, WEAKEST, RAW_STEADINESS, OVER_HIGH, OVER_LOW, LEVEL, SHARE = range(8)
SWEEP, EVIDENCE, POWER, TURNS, CLARITY, TILT, BOW = range(8, 15)
# Version 1 has this in the place of the evidence.
RIDGE = EVIDENCE
# Over several segments these are the least, where the others are the mean.
ENDS, DEPTH, DURATION, WEAKEST_POWER = range(15, 19)
LINE_COLUMNS = 19
SLOW_LINE, FAST_LINE = 8, 8 + LINE_COLUMNS
# The evidence for a slow line in each half of a segment alone: its sum, and the greater.
HALVES, BETTER_HALF = 46, 47
# From LEVELS on, each from zero Doppler upwards: `Plan.levels` logarithms of the smooth clutter
# spectrum, and then the powers of `Plan.filters` Doppler filters. Both are whole rows of lanes.
LEVELS = 48
