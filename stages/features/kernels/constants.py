"""Every constant that a feature's value depends on. A model's file records them all.

Changing one outdates every saved model, so it calls for a new `FeatureSettings.version`.
"""

# Cells are scaled to a peak of 1, so this is far below any real signal and safe to divide by.
FLOOR = 1e-18
# A smaller peak has no float32 reciprocal to speak of, and the cell counts as dead.
SMALLEST_PEAK = 1e-36

# The paper's spectrum and image are taken at a rate that spans about this much Doppler,
PAPER_SPAN_MPS = 8.0
# and the Doppler peak is set against the spectrum this far either side of it.
PEAK_SURROUND_MPS = (0.08, 0.8)
# The image has no more slices than it would have at this rate.
PAPER_SLICED_HZ = 500.0
TIME_TAPS, LAGS, KAISER_BETA = 31, 32, 5.0

# A wave-riding target follows one smooth curve in Doppler for about this long at this wavelength.
# The time goes as the root of the wavelength, but longer gains nothing within one window.
COHERENT_S, COHERENT_WAVELENGTH_M = 0.512, 0.032
# The greatest acceleration searched for: a boat's, and that of a floater tossed by short waves.
FAST_MPS2, SLOW_MPS2 = 0.77, 1.76
# The spectrum is searched in bands of BAND bins, each answering for CORE bins either side of its
# middle. The rest is room for a chirp's sweep.
BAND, CORE = 64, 24
# The slow line is sought within this speed of zero, where floaters are, or else within the core.
FLOATER_MPS = 0.9
SWEEP_STEP_BINS, MAX_SWEEPS = 4.0, 7
# Near zero Doppler the search also tries these bends, in turns of a cubic phase.
BENDS = (-1.2, 1.2)
# A wave bends a line most where it sweeps it least, so bends are tried up to this share of the
# greatest sweep.
BENT_SWEEP_SHARE = 0.6
# Each half of a segment is searched too, for a floater that is hidden or jerked part of the time.
# Its sweeps are this far apart.
HALF_SWEEP_STEP_BINS = 12.0
# The prior odds of a line fall as (1 + (x / scale)^2)^-order. These are the scale and order for a
# floater's speed and a boat's, in m/s, and for an acceleration, in m/s^2; then a bend's log odds.
SLOW_PRIOR, FAST_PRIOR, SWEEP_PRIOR, BEND_PRIOR = (0.37, 2.0), (3.0, 1.0), (0.5, 1.5), -1.5
# Version 1 follows a ridge through frames of this many samples of a band, a quarter of it apart.
FRAME = 16
# Its power is compressed as log(1 + RIDGE_GAIN x), which is linear up to twice the mean.
RIDGE_GAIN = 5.0
# The clutter spectrum is a triangular average, twice through a box of this half width. With fewer
# bins than the least, a line would be taken for its own clutter.
SMOOTH_MPS, LEAST_SMOOTH_BINS = 0.37, 4
# No bin counts for more than this many times the geometric mean around it.
MOST_OVER_LEVEL = 16.0
# The same for the clutter's power in time, in samples of a band.
SMOOTH_SAMPLES = 4
# No moment's power counts as less than this share of the mean, or lulls would get all the weight.
LULL_SHARE = 0.5
# Two neighbouring bins, subtracted and scaled so, stand in for the bin half-way between them.
INTERBIN = 0.55
# A line is refined on this many sums of neighbouring samples.
PIECES = 16
# A parabola is taken to leave at least this share of their energy unfitted.
LEAST_UNFITTED = 1e-3
# Bins either side of a line from which the clutter beside it is taken.
SIDE_BINS = (3, 10)
# A line this few bins from a reference's line is a spur common to both.
SAME_LINE_BINS = 1.1

# A line often lies just half-way between two filters or levels. Adding a little over a half before
# rounding down settles that alike on every back end.
ROUNDING = 0.51

# A Doppler filter sums the bins within this much of its middle, which holds a boat's sway.
FILTER_HALF_MPS = 0.06
# A filter is clear of clutter where the references have under this many times the noise's power.
CLEAR_LEVEL = 3.0
# A clear filter is set against the filters this far either side, too, where those pass that level.
BESIDE_FILTERS = (3, 4)
# The way that the sea drifts is read from the references' filters up to this speed.
DRIFT_MPS = 2.0
# Filters either side of a peak from which the clutter beside it is taken.
SIDE_FILTERS = (4, 9)
# Where a filter is one bin, a peak with this much more log contrast than the most coherent line
# gives the echo's Doppler.
SURE_CONTRAST = 2.0

MIN_REFERENCES = 4
# A cell is censored if it holds a line this coherent (noise reaches it in under 1 window in 1000),
CENSOR_GAIN = 18.0
# or is this much louder in amplitude than the median of PROBES cells spread over the reach.
CENSOR_LOUDNESS, PROBES = 4.0, 9

Constants = dict[str, float | tuple[float, ...]]


def kernel_constants() -> Constants:
    return {name.lower(): value for name, value in globals().items() if name.isupper()}
