"""Each track's latest evidence, and the lines that it gives."""

from msgspec.structs import replace

from ...records.results import Classification, ClassifierName, TrackReport
from ...records.stream import Stream
from ..archive import UNKNOWN
from ..fusion import Histories
from .evidence import Opinion, weigh
from .motion import Stillness


class _History:
    def __init__(self) -> None:
        self.report: TrackReport | None = None
        self.stillness = Stillness()
        self.opinions: dict[ClassifierName, Opinion] = {}


class FusedClassifier:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._histories = Histories(_History)

    def follow(self, tracks: list[TrackReport]) -> None:
        """Take one window's reports, before the opinions that come of them."""
        self._histories.follow(tracks)
        for report in tracks:
            if history := self._histories.by_track.get(report.track):
                history.report = report
                history.stillness.add(report, self._stream)

    def take(self, opinions: list[Opinion]) -> list[Classification]:
        """Each opinion's own line, and then a fused one for each of their tracks."""
        lines = []
        latest: dict[int, Classification] = {}
        for opinion in opinions:
            line = latest[opinion.line.track] = opinion.line
            history = self._histories.by_track[line.track]
            history.opinions[line.classifier] = opinion
            if history.stillness.is_fixed:
                line = replace(line, label=UNKNOWN, confidence=0.0, doubt="fixed echo")
            lines.append(line)
        return lines + [self._fused(line) for line in latest.values()]

    def _fused(self, line: Classification) -> Classification:
        history = self._histories.by_track[line.track]
        assert history.report
        opinions = list(history.opinions.values())
        weighed = weigh(opinions, history.report, history.stillness.is_fixed)
        simulated = any(each.line.trained_on == "simulator" for each in opinions)
        return replace(
            line,
            classifier="fused",
            label=weighed.label,
            confidence=round(weighed.confidence, 4),
            looks=sum(each.line.looks for each in opinions),
            trained_on="simulator" if simulated else "recordings",
            basis=" ".join(weighed.basis),
            doubt=weighed.doubt,
        )
