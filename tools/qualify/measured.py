"""Rows on public recordings: IPIX's sea and receiver noise, and RADARSAT-1's raw echoes."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec.structs import replace
from scipy import signal, stats

from ...stages.records.truth import Presence
from ...stages.simulator.radar import Waveform
from .. import api
from .bounds import Figure, Outcome, Reading
from .detector import cold_start, compression_options
from .tracks import lives_by_target, share_held

IPIX_PRF_HZ, IPIX_RF_GHZ = 1000.0, 9.39
TARGET_CELL, CLUTTER_CELL = 6, 0
# Detections within this of zero Doppler are at it.
NEAR_ZERO_HZ = 10.0
RADARSAT_CHIRP = Waveform("chirp", -30.116e6, 41.75e-6, 32.317e6)
RADARSAT_PRF_HZ, RADARSAT_RF_GHZ = 1256.98, 5.3


def _ipix(path: Path, variable: str | None = None) -> api.Recording:
    return api.open_recording(path, prf_hz=IPIX_PRF_HZ, rf_ghz=IPIX_RF_GHZ, variable=variable)


def data_score(test: Path, preset: str = "default") -> Outcome:
    """The share of the target's windows above the 99th percentile of the other cells' scores.

    The model is trained on the `-train` file beside `test`, and then frozen.
    """
    settings = api.load_settings(preset)
    model = api.train([_ipix(test.with_name(test.name.replace("-test", "-train")))], settings)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        api.save_model(model, path)
        score = api.detect(_ipix(test), replace(settings, model=str(path), frozen=True)).score
    level = np.quantile(np.delete(score, TARGET_CELL, 1), 0.99)
    return Outcome([Reading(Figure.MEASURED_SCORE, float(np.mean(score[:, TARGET_CELL] > level)))])


def fainter_floater(path: Path, gain_db: float) -> Outcome:
    """Every cell is the one clutter cell, rolled in time. The target's cell is mixed into one."""
    recording = api.open_recording(path)
    recorded, stream = recording.read(), recording.stream
    recorded -= recorded.mean(0)
    pulses, cells = recorded.shape
    clutter = recorded[:, CLUTTER_CELL]
    samples = np.column_stack([np.roll(clutter, cell * pulses // cells) for cell in range(cells)])
    gain = 10 ** (gain_db / 20)
    samples[:, TARGET_CELL] *= (1 - gain**2) ** 0.5
    samples[:, TARGET_CELL] += gain * recorded[:, TARGET_CELL]
    run = cold_start(
        api.from_array(
            samples,
            stream.prf_hz,
            rf_ghz=stream.rf_ghz,
            first_range_m=stream.first_range_m,
            cell_spacing_m=stream.cell_spacing_m,
        )
    )
    seconds = run.pulse[-1] / stream.prf_hz
    lives = lives_by_target(run.tracks, [Presence(0, seconds, (TARGET_CELL,), target="floater")])
    held = share_held(lives.get("floater", []), 0, seconds)
    return Outcome([Reading(Figure.HELD, held)], false_tracks=len(lives.get("", [])))


def receiver_noise(path: Path) -> Outcome:
    run = cold_start(_ipix(path, "sig"))
    near_zero = sum(abs(each.doppler_hz) <= NEAR_ZERO_HZ for each in run.detections)
    by_chance = int(stats.binom.ppf(0.975, len(run.detections), 2 * NEAR_ZERO_HZ / IPIX_PRF_HZ))
    return Outcome(
        [Reading(Figure.EXCESS_AT_ZERO_DOPPLER, max(near_zero - by_chance, 0))],
        false_tracks=len(lives_by_target(run.tracks, []).get("", [])),
    )


def compressed_echoes(path: Path) -> Outcome:
    """Against a plain correlation with the chirp, over the cells that the whole chirp covers."""
    chirp = RADARSAT_CHIRP
    radar = {"prf_hz": RADARSAT_PRF_HZ, "rf_ghz": RADARSAT_RF_GHZ, "axes": "pulses,cells"}
    ours = api.open_recording(path, **radar, **compression_options(chirp)).read()
    time_s = np.arange(0, chirp.duration_s, 1 / chirp.sample_rate_hz) - chirp.duration_s / 2
    replica = np.exp(1j * np.pi * chirp.bandwidth_hz / chirp.duration_s * time_s**2)
    plain = signal.correlate(api.open_recording(path, **radar).read(), replica[None], "valid")
    cells = min(ours.shape[1], plain.shape[1])
    ours, plain = ours[:, :cells], plain[:, :cells]
    match = abs(np.vdot(plain, ours)) / (np.linalg.norm(plain) * np.linalg.norm(ours))
    our_peak, plain_peak = (int((np.abs(each) ** 2).sum(0).argmax()) for each in (ours, plain))
    return Outcome(
        [
            Reading(Figure.MATCH, float(match)),
            Reading(Figure.RANGE_ERROR, abs(our_peak - plain_peak)),
        ]
    )
