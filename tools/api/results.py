"""What the calls return. Each list of rows goes straight into a data frame."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...stages.records.results import Detection, TrackReport
from ..evaluate.records import Evaluation
from ..evaluate.report import report_text
from ..evaluate.rows import DetectorRow, RocPoint, detector_rows, roc_points
from ..in_process import DetectorRun, RunResults


class Line(dict[str, Any]):
    """A line of a result file. Each of its fields is a key, and an attribute too."""

    if not TYPE_CHECKING:  # which would otherwise let any name pass

        def __getattr__(self, name: str) -> Any:
            if name not in self:
                raise AttributeError(name)
            return self[name]


if TYPE_CHECKING:

    class DetectionLine(Line, Detection, frozen=True): ...

    class TrackLine(Line, TrackReport, frozen=True): ...

else:
    DetectionLine = TrackLine = Line


def lines_of(records: Sequence[msgspec.Struct]) -> list[Any]:
    return [Line(fields) for fields in msgspec.to_builtins(records)]


class FeatureTable(NamedTuple):
    """`values` is (windows, cells, features), and zero where `live` (windows, cells) is False."""

    pulse: NDArray[np.int64]
    values: NDArray[np.float32]
    live: NDArray[np.bool_]
    names: tuple[str, ...]

    def columns(self) -> dict[str, NDArray[Any]]:
        """`pulse`, `cell` and each feature, with a row for every window of every live cell."""
        window, cell = np.nonzero(self.live)
        features = dict(zip(self.names, self.values[self.live].T, strict=True))
        return features | {"pulse": self.pulse[window], "cell": cell}


class Detections(RunResults[DetectionLine, TrackLine, Line]):
    """What a replay would write. `RunResults` describes the arrays."""

    @classmethod
    def of(cls, run: DetectorRun) -> "Detections":
        return cls._make(run)._replace(
            detections=lines_of(run.detections),
            tracks=lines_of(run.tracks),
            events=lines_of(run.events),
        )


class Comparison(list[DetectorRow]):
    """A row for each detector on each recording. `results` are those of evaluation.json."""

    def __init__(self, results: list[Evaluation]) -> None:
        super().__init__(detector_rows(results))
        self.results = results

    @property
    def roc(self) -> list[RocPoint]:
        return roc_points(self.results)

    def __str__(self) -> str:
        return report_text(self.results)
