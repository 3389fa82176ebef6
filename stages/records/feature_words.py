"""Each feature in an operator's words."""

_WHOLE_CELL = {
    "HE": "roughness of the echo over time",
    "RAA": "echo strength against nearby sea",
    "RDPH": "Doppler peak against nearby sea",
    "RVE": "spectrum's spread against nearby sea",
    "RI": "Doppler trace against nearby sea",
    "NR": "breaks in the Doppler trace",
    "MS": "longest unbroken Doppler trace",
    "sea_doppler": "Doppler of the whole echo",
    "sea_spread": "Doppler spread of the whole echo",
    "around_doppler": "Doppler of nearby sea",
    "around_spread": "Doppler spread of nearby sea",
    "around_gain": "coherence of nearby sea",
    "slow_halves": "slow echo's likeness to a target, half by half",
    "slow_better_half": "slow echo's likeness to a target in its better half",
}
# The best coherent line near zero Doppler, and the best elsewhere, each give these.
_LINES = {"slow": "slow echo's", "fast": "fast echo's"}
_OF_A_LINE = {
    "gain": "coherence",
    "steadiness": "steadiness",
    "weakest": "weakest moment",
    "raw_steadiness": "steadiness in the raw signal",
    "over_high_side": "height over its louder side",
    "over_low_side": "height over its quieter side",
    "level": "clutter over the noise",
    "share": "share of the energy",
    "sweep": "acceleration",
    "ridge": "continuity in Doppler",
    "evidence": "likeness to a target",
    "clarity": "height over what lies beside it",
    "tilt": "rise or fall",
    "bow": "swelling at the window's ends",
    "power": "strength against nearby sea",
    "doppler": "Doppler",
    "offset": "Doppler apart from the sea's",
    "common": "presence in nearby cells",
    "over_references": "height over nearby sea",
    "level_over_references": "clutter against nearby sea",
    "ends": "strength at the window's ends",
    "depth": "deepest fade",
    "duration": "duration",
    "weakest_power": "least strength against nearby sea",
    "downwind": "speed along the sea's",
    "contrast": "Doppler filter against nearby sea",
    "around_level": "nearby sea over the noise",
}
# So do the Doppler filter that stands out most where the sea has no clutter, and that of them all.
_PEAKS = {"clear": "clear filter's", "peak": "best filter's"}
_OF_A_PEAK = {
    "contrast": "height over nearby sea",
    "downwind": "speed along the sea's",
    "around_level": "nearby sea over the noise",
    "over_high_side": "height over its louder side",
    "over_low_side": "height over its quieter side",
    "gain": "coherence",
}
# With several channels, the leading channel's line and the Doppler band around it each give these.
_SPANS = {"line": "echo's", "band": "Doppler band's"}
_OF_A_SPAN = {
    "whitened": "power after polarimetric whitening",
    "entropy": "polarimetric entropy",
    "own_channel": "power in the leading channel",
    "other_channels": "power in the other channels",
    "whitening_gain": "unlikeness to the sea's polarisation",
}
_OF_CHANNELS = {
    "channels": "number of channels in use",
    "line_over_band": "echo over its Doppler band, in all channels",
    "own_over_others": "leading channel over the others",
    "sea_entropy": "polarimetric entropy of nearby sea",
    "sea_at_line": "nearby sea at the echo's Doppler",
    "sea_clarity": "nearby sea in the leading channel",
    "line_alpha": "echo's alpha angle",
    "line_like_ratio": "echo's HH over its VV",
    "line_cross_share": "echo's cross-polar share",
    "best_evidence": "evidence of the leading channel",
    "second_evidence": "evidence of the next channel",
    "least_evidence": "evidence of the last channel",
    "mean_evidence": "mean evidence of the channels",
    "agreeing_channels": "channels that agree in Doppler",
    "agreeing_evidence": "evidence of the channels that agree",
    "second_line_apart": "Doppler between the two leading channels",
}
FEATURE_WORDS = (
    _WHOLE_CELL
    | _OF_CHANNELS
    | {
        f"{line}_{name}": f"{whose} {words}"
        for owners, names in ((_LINES, _OF_A_LINE), (_PEAKS, _OF_A_PEAK), (_SPANS, _OF_A_SPAN))
        for line, whose in owners.items()
        for name, words in names.items()
    }
)


def in_words(feature: str) -> str:
    """A feature that only a later version knows keeps its name."""
    return FEATURE_WORDS.get(feature, feature)
