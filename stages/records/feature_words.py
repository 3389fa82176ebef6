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
}
# The best coherent line near zero Doppler, and the best elsewhere, each give these.
_LINES = {"slow": "slow echo's", "fast": "fast echo's"}
_OF_A_LINE = {
    "gain": "coherence",
    "steadiness": "steadiness",
    "weakest": "weakest moment",
    "raw_steadiness": "steadiness in the raw signal",
    "over_high_side": "height over the Doppler above",
    "over_low_side": "height over the Doppler below",
    "level": "clutter over the noise",
    "share": "share of the energy",
    "sweep": "acceleration",
    "ridge": "continuity in Doppler",
    "power": "strength against nearby sea",
    "doppler": "Doppler",
    "offset": "Doppler apart from the sea's",
    "common": "presence in nearby cells",
    "over_references": "height over nearby sea",
    "level_over_references": "clutter against nearby sea",
}
FEATURE_WORDS = _WHOLE_CELL | {
    f"{line}_{name}": f"{whose} {words}"
    for line, whose in _LINES.items()
    for name, words in _OF_A_LINE.items()
}


def in_words(feature: str) -> str:
    """A feature that only a later version knows keeps its name."""
    return FEATURE_WORDS.get(feature, feature)
