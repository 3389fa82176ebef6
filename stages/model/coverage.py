"""Which radars a model is good for."""

import math

import msgspec

from ...pipeline.config import Positive
from ..features.bands import band_of, carrier_ghz
from ..features.settings import WINDOW_S, FeatureSettings
from ..records.stream import Prf, Stream

# Windows and carriers this close are the same to the trees.
SAME_WINDOW, SAME_CARRIER = 0.12, 0.1


def same_seconds(one_s: float, other_s: float) -> bool:
    return math.isclose(one_s, other_s, rel_tol=SAME_WINDOW)


def is_short(window_s: float) -> bool:
    """Whether a window is shorter than the usual one, as the dwell of a scanning radar may be."""
    return window_s < WINDOW_S and not same_seconds(window_s, WINDOW_S)


class Coverage(msgspec.Struct, frozen=True):
    """One PRF and carrier; or, with `whole_band`, every PRF and all the carriers of that band.

    A whole band's model with a short window serves every short window.
    A model of version 1 features has no carrier, since they take no account of it.
    """

    prf_hz: Prf
    rf_ghz: Positive | None = None
    whole_band: bool = False

    @classmethod
    def of(cls, features: FeatureSettings, stream: Stream) -> "Coverage":
        """For a model that is trained on `stream`."""
        return cls(float(stream.prf_hz), carrier_ghz(stream) if features.version > 1 else None)

    def mismatches(self, window: int, run_window: int, stream: Stream) -> list[str]:
        """`window` is the model's, in pulses at its own PRF."""
        differences: list[tuple[str, str, str]] = []
        if self.whole_band:
            ours_s, theirs_s = window / self.prf_hz, run_window / stream.prf_hz
            both_short = is_short(ours_s) and is_short(theirs_s)
            if not (both_short or same_seconds(ours_s, theirs_s)):
                differences.append(("window", f"{ours_s:.3g} s", f"{theirs_s:.3g} s"))
        else:
            if window != run_window:
                differences.append(("window", str(window), str(run_window)))
            if not math.isclose(self.prf_hz, stream.prf_hz, rel_tol=1e-3):
                differences.append(("PRF", f"{self.prf_hz:g} Hz", f"{stream.prf_hz:g} Hz"))
        if self.rf_ghz and not self._has_carrier(self.rf_ghz, carrier_ghz(stream)):
            assumed = "" if stream.rf_ghz else " (assumed, without --rf-ghz)"
            theirs = f"{carrier_ghz(stream):g} GHz{assumed}"
            differences.append(("the carrier", f"{self.rf_ghz:g} GHz", theirs))
        return [difference(*each) for each in differences]

    def _has_carrier(self, ours_ghz: float, theirs_ghz: float) -> bool:
        if band_of(ours_ghz) != band_of(theirs_ghz):  # the kernels are scaled to the band
            return False
        return self.whole_band or math.isclose(ours_ghz, theirs_ghz, rel_tol=SAME_CARRIER)


def difference(name: str, in_model: object, in_run: object) -> str:
    return f"{name} is {in_model} in the model and {in_run} in this run"
