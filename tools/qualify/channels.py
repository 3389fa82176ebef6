"""Rows that set all polarisations together against the best single one. Targets are simulated."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...stages.ingest.readers.simulated import simulated_recording
from ...stages.model.settings import RetrainSettings
from ...stages.records.stream import POLS, Pol, Samples
from ...stages.simulator.run import truth_of
from ...stages.simulator.scenario import Polarimetry, Scenario, Target, load_scenario
from .. import api
from ..evaluate.labels import label
from ..evaluate.rates import blocks_of, rate
from ..evaluate.records import Rate
from ..in_process import run_detector
from .bounds import Bound, Figure, Measured, Outcome, Reading, Row, Seeded
from .simulated import SETTLED_S, WINDOW_OVERLAP, WINDOW_S
from .tracks import GUARD_CELLS

# Short runs have too few false alarms at the default rate to set two detectors level.
SETTINGS = api.Settings(pfa=3e-3)
# The measured cell is too short even for that, and retraining would learn its repeats by heart.
MEASURED_SETTINGS = api.Settings(pfa=1e-2, retrain=RetrainSettings(enabled=False))
MEASURED_FILE, MEASURED_SEED, MEASURED_SETTLED_S = "ipix/19980223_191919_antstep.mat", 1998, 10.0
CELLS, SECONDS = 96, 75.0
# A new target, with a new scattering matrix, appears in each lane this often.
LANE_CELLS, STAY_S = 12, 7.5
SPEEDS_MPS = (0.0, 0.0, 0.6, -0.6)
# A sea whose like channels share most of their speckle, and whose cross channels are weak.
BRAGG = Polarimetry(4, -12, -8, -2, like_correlation=0.7, cross_correlation=0.98)
HH_ONLY = (0.0, -100.0, -100.0)
Spoiler = Callable[[Samples, np.random.Generator], None]


class Found(NamedTuple):
    """`pd` is at the threshold that gives exactly the set rate, and `pfa` what the run gave."""

    pd: float
    pfa: Rate
    early_pfa: float


def _with_targets(
    scenario: Scenario, scr_db: float, **more: tuple[float, float, float]
) -> Scenario:
    lanes = range(LANE_CELLS // 2, scenario.radar.cells, LANE_CELLS)
    stays = np.arange(0, scenario.seconds, STAY_S).tolist()
    targets = (
        Target("boat" if speed_mps else "floater", cell, scr_db, speed_mps, start_s=start_s)
        for stay, start_s in enumerate(stays)
        for lane, cell in enumerate(lanes)
        for speed_mps in [SPEEDS_MPS[(lane + stay) % len(SPEEDS_MPS)]]
    )
    stopping = (replace(each, stop_s=each.start_s + STAY_S, **more) for each in targets)
    return replace(scenario, target=tuple(stopping))


def _sea(name: str, seed: int, polarimetry: Polarimetry | None = None) -> Scenario:
    scenario = load_scenario(name, SECONDS, seed=seed)
    radar = replace(scenario.radar, cells=CELLS, falloff_exponent=0, channels=POLS)
    return replace(scenario, radar=radar, target=(), polarimetry=polarimetry or Polarimetry())


def _found(
    samples: Samples, scenario: Scenario, pol: str, settings: api.Settings, from_s: float
) -> Found:
    radar = scenario.radar
    recording = api.from_array(
        samples,
        radar.prf_hz,
        rf_ghz=radar.rf_ghz,
        cell_spacing_m=radar.cell_spacing_m,
        channels=POLS,
    )
    run = run_detector(recording.with_pol(pol), settings)
    window, time_s = round(WINDOW_S * radar.prf_hz), run.pulse / radar.prf_hz
    labels = label(truth_of(scenario), run.pulse, recording.stream, window, GUARD_CELLS)
    margin, clutter = run.score - run.cell_threshold, labels.clutter & (time_s >= from_s)[:, None]
    looks = labels.best(margin)[time_s[labels.looks[:, 0]] >= from_s]
    alarms = ((margin > 0) & clutter).sum(1)
    return Found(
        float(np.mean(looks > np.quantile(margin[clutter], 1 - settings.pfa))),
        rate(alarms, clutter.sum(1), blocks_of(time_s), WINDOW_OVERLAP),
        float(np.mean(margin[labels.clutter & ~clutter] > 0)),
    )


def _compared(
    samples: Samples,
    scenario: Scenario,
    singles: tuple[Pol, ...],
    settings: api.Settings = SETTINGS,
    from_s: float = SETTLED_S,
) -> Outcome:
    """The outcome's Pd is that of all channels, and then that of each of the `singles`."""
    found = {pol: _found(samples, scenario, pol, settings, from_s) for pol in ("all", *singles)}
    together, best = found["all"], max(found[pol].pd for pol in singles)
    readings = [
        Reading(Figure.PFA, (together.pfa.rate or 0) / settings.pfa),
        Reading(Figure.EARLY_PFA, together.early_pfa / settings.pfa),
        Reading(Figure.BEST_CHANNEL_PD, best),
        Reading(Figure.PD_OVER_BEST_CHANNEL, together.pd - best),
    ]
    return Outcome(readings, together.pfa, {pol: each.pd for pol, each in found.items()})


def drawn_targets(seed: int, sea: str, scr_db: float, polarimetry: Polarimetry | None) -> Outcome:
    """VH is left out of the single channels, since it is as good as HV."""
    scenario = _with_targets(_sea(sea, seed, polarimetry), scr_db)
    return _compared(simulated_recording(scenario).read(), scenario, ("hh", "hv", "vv"))


def only_hh_helps(seed: int, scr_db: float, spoil: Spoiler | None) -> Outcome:
    """The targets are in HH alone, and `spoil` changes the other channels in place."""
    scenario = _with_targets(_sea("bursty", seed), scr_db, scattering_db=HH_ONLY)
    samples = simulated_recording(scenario).read()
    if spoil:
        spoil(samples, np.random.default_rng(seed))
    return _compared(samples, scenario, ("hh",))


def _noise(shape: tuple[int, ...], rng: np.random.Generator) -> Samples:
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * 0.5**0.5


def noise_in_cross(samples: Samples, rng: np.random.Generator) -> None:
    samples[..., 1:3] = _noise(samples[..., 1:3].shape, rng)


def noisy_copies(samples: Samples, rng: np.random.Generator) -> None:
    """HH again in each, through a receiver that adds noise. Exact copies score just as HH does."""
    samples[..., 1:] = samples[..., :1] + _noise(samples[..., 1:].shape, rng)


def dying(samples: Samples, rng: np.random.Generator) -> None:
    """One channel falls to zero, one to noise and one to NaN, halfway through the counted time."""
    late = samples[round(len(samples) * (SETTLED_S + SECONDS) / (2 * SECONDS)) :]
    late[..., 1], late[..., 3] = 0, np.nan
    late[..., 2] = _noise(late.shape[:2], rng)


def measured_cell(path: Path) -> Samples:
    """(pulses, channels), with each channel's noise at unit power and VH in phase with HV."""
    cell = api.open_recording(path, prf_hz=1000, pol="all").read()[:, 0]
    power = np.abs(np.fft.fft(cell, axis=0, norm="ortho")) ** 2
    cell /= np.sqrt(power[np.abs(np.fft.fftfreq(len(cell))) > 0.35].mean(0))
    cell[:, 2] *= np.exp(1j * np.angle(np.vdot(cell[:, 2], cell[:, 1])))
    return cell


def measured_clutter(path: Path, scr_db: float) -> Outcome:
    """Every cell is the one measured cell, rolled in time."""
    cell, cells = measured_cell(path), CELLS // 2
    sea = _sea("bursty", MEASURED_SEED)
    cnr_db = 10 * np.log10(np.mean(np.abs(cell[:, 0]) ** 2) - 1)
    sea = replace(
        sea,
        radar=replace(sea.radar, cells=cells),
        sea=(replace(sea.sea[0], cnr_db=float(cnr_db)),),
        seconds=len(cell) / sea.radar.prf_hz,
    )
    scenario = _with_targets(sea, scr_db)
    samples = simulated_recording(scenario).read() - simulated_recording(sea).read()
    samples += np.stack([np.roll(cell, each * len(cell) // cells, 0) for each in range(cells)], 1)
    return _compared(samples, scenario, POLS, MEASURED_SETTINGS, MEASURED_SETTLED_S)


HALF_FOUND = Bound(Figure.BEST_CHANNEL_PD, 0.35, 0.65)
RATE_HELD = (Bound(Figure.PFA, 1 / 1.5, 1.5), Bound(Figure.EARLY_PFA, 1 / 3, 3))
GAINS = (HALF_FOUND, *RATE_HELD, Bound(Figure.PD_OVER_BEST_CHANNEL, at_least=0.1))
NO_HARM = (HALF_FOUND, *RATE_HELD, Bound(Figure.PD_OVER_BEST_CHANNEL, at_least=-0.02))

CHANNELS = [
    Row("channels/measured", Measured(MEASURED_FILE, partial(measured_clutter, scr_db=-18)), GAINS),
    *(
        Row(
            f"channels/{sea}",
            Seeded(partial(drawn_targets, sea=sea, scr_db=db, polarimetry=pol)),
            GAINS,
        )
        for sea, db, pol in [("bursty", -8, None), ("moderate", -10, BRAGG)]
    ),
    *(
        Row(f"channels/{name}", Seeded(partial(only_hh_helps, scr_db=-8, spoil=spoil)), NO_HARM)
        for name, spoil in [
            ("hh-target", None),
            ("noise-in-cross", noise_in_cross),
            ("copies", noisy_copies),
            ("dying", dying),
        ]
    ),
]
