"""What the other detectors measure in a window: the paper's seven, and classic statistics."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....stages.features.extractor import Extractor
from ....stages.features.plugins import WindowFunction
from ....stages.features.settings import PAPER_NAMES, FeatureSettings
from ....stages.records.stream import Samples, Stream
from .filter_bank import FilterBank, FilterLevels
from .plugged import GROUP

# The filter bank's score depends on the clutter that its thresholds were fitted to.
BANK_COLUMNS = {"held-out": "bank_held_out", "paper": "bank_paper"}
COLUMNS = (
    *PAPER_NAMES,
    *("HE_complex", "HE_phase", "power", "ANMF", "surface", "dihedral", "volume"),
    *BANK_COLUMNS.values(),
)
# The matched filter works on bursts this long: nine references then hold 18 times as many bursts as
# it has weights.
BURST = 16
STEERING = np.exp(2j * np.pi * np.outer(np.arange(BURST), np.arange(2 * BURST)) / (2 * BURST))
Table = NDArray[np.float32]


class Columns(NamedTuple):
    """Of a table: COLUMNS, the scores of a user's `functions`, and then the run's `features`."""

    functions: tuple[str, ...] = ()
    features: tuple[str, ...] = ()

    @property
    def of_features(self) -> tuple[str, ...]:
        return tuple(f"seastare {name}" for name in self.features)

    @property
    def names(self) -> tuple[str, ...]:
        return COLUMNS + self.functions + self.of_features

    def pick(self, names: tuple[str, ...], table: Table) -> Table:
        return table[..., [self.names.index(name) for name in names]]


def _hurst(series: NDArray[Any]) -> NDArray[Any]:
    lags = len(series) // np.array([32, 16, 8, 4])
    steps = [np.mean(np.abs(series[lag:] - series[:-lag]) ** 2, 0) + 1e-30 for lag in lags]
    return np.polyfit(np.log(lags), np.log(steps) / 2, 1)[0]


def _over_references(
    own: NDArray[Any], clutter: NDArray[Any], table: NDArray[np.int64]
) -> NDArray[Any]:
    used = table >= 0
    return own / ((clutter[table] * used).sum(1) / np.maximum(used.sum(1), 1) + 1e-30)


def _unit_bursts(samples: Samples) -> Samples:
    bursts = samples[: len(samples) // BURST * BURST].T.reshape(samples.shape[1], -1, BURST)
    return bursts / (np.linalg.norm(bursts, axis=2, keepdims=True) + 1e-30)


def _anmf(own: Samples, clutter: Samples, table: NDArray[np.int64]) -> NDArray[Any]:
    """The adaptive normalised matched filter, summed over bursts, at the best Doppler.

    The covariance is the references' normalised sample covariance.
    """
    bursts = _unit_bursts(clutter)
    scatter = bursts.transpose(0, 2, 1) @ bursts.conj()
    covariance = (scatter[table] * (table >= 0)[..., None, None]).sum(1) + 1e-5 * np.eye(BURST)
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    data, steering = whiten @ _unit_bursts(own).transpose(0, 2, 1), whiten @ STEERING
    data, steering = (
        each / (np.linalg.norm(each, axis=1, keepdims=True) + 1e-30) for each in (data, steering)
    )
    return np.mean(np.abs(steering.conj().transpose(0, 2, 1) @ data) ** 2, 2).max(1)


def _power(samples: Samples) -> NDArray[Any]:
    return np.mean(np.abs(samples) ** 2, 0, dtype=float)


class Statistics:
    """`levels` are the filter bank's for each protocol. It is not run without any."""

    def __init__(
        self,
        features: FeatureSettings,
        stream: Stream,
        bank: FilterBank,
        levels: dict[str, FilterLevels],
        columns: Columns,
        run_features: FeatureSettings,
    ) -> None:
        self.extractor = Extractor(features, stream)
        self._bank, self._levels = bank, levels
        self._columns = columns
        self._own = Extractor(run_features, stream) if columns.features else None
        radar = self.extractor.prf_hz, self.extractor.rf_ghz
        self._functions = [WindowFunction(name, *radar, GROUP) for name in columns.functions]

    def __call__(
        self,
        clutter: Samples,
        barred: NDArray[np.bool_] | None,
        mixed: list[Samples],
        pols: list[Samples],
    ) -> list[Table]:
        """A table (cells, columns) for the window `clutter`, then one for each of `mixed`.

        Those are the window with targets added, and take their references from `clutter`. Dead
        cells are NaN, as are the polarimetric columns without `pols`: hh, hv, vh and vv.
        """
        extractor, tables = self.extractor, []
        clean, tested = extractor.profile(clutter), extractor.layout.tested(clutter.shape[1])
        references = extractor.references(clean, tested, barred)
        sound = np.nan_to_num(clutter, posinf=0, neginf=0)
        usable = np.ones(clutter.shape[1], bool) if barred is None else ~barred
        contrasts_db = self._bank.contrast_db(clutter, usable, mixed) if self._levels else []
        features = self._run_features(clutter, tested, barred, mixed)
        for index, samples in enumerate((clutter, *mixed)):
            own = clean if samples is clutter else extractor.profile(samples, slot=1)
            found = extractor.compare(own, tested, clean, barred)
            series = np.nan_to_num(samples[:, tested], posinf=0, neginf=0)
            table = np.full((len(tested), len(self._columns.names)), np.nan, np.float32)
            table[:, :7] = found.values[:, :7]
            table[:, 7], table[:, 8] = _hurst(series), _hurst(np.unwrap(np.angle(series), axis=0))
            table[:, 9] = _over_references(_power(series), _power(sound), references)
            table[:, 10] = _anmf(series, sound, references)
            if pols and samples is clutter:
                hh, hv, vh, vv = pols
                for column, pauli in enumerate(map(_power, (hh + vv, hh - vv, hv + vh)), 11):
                    table[:, column] = _over_references(pauli[tested], pauli, references)
            for protocol, levels in self._levels.items():
                column = COLUMNS.index(BANK_COLUMNS[protocol])
                table[:, column] = levels.score(contrasts_db[index][tested])
            for column, function in enumerate(self._functions, len(COLUMNS)):
                table[:, column] = function(series) if samples is clutter else 0
            if features:
                table[:, -len(self._columns.features) :] = features[index]
            table[~found.live] = np.nan
            tables.append(table)
        return tables

    def _run_features(
        self,
        clutter: Samples,
        tested: NDArray[np.int64],
        barred: NDArray[np.bool_] | None,
        mixed: list[Samples],
    ) -> list[Table]:
        if self._own is None:
            return []
        clean = self._own.profile(clutter)
        tables = [self._own.compare(clean, tested, clean, barred).values]
        for samples in mixed:
            own = self._own.profile(samples, slot=1)
            tables.append(self._own.compare(own, tested, clean, barred).values)
        return tables
