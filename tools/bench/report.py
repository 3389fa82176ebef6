"""The pipeline's figures, as JSON and as tables. Rates are in windows a second."""

from typing import NamedTuple

from ..tables import text_table


class KernelRates(NamedTuple):
    kernel: float
    kernel_gpu: float | None


class StageRates(NamedTuple):
    read: float
    features: float
    detect: float


class Startup(NamedTuple):
    help_s: float
    info_s: float
    replay_s: float


class ReplayFigures(NamedTuple):
    pipeline: float
    replay_s: float
    peak_mb: float
    replay_retrains: int


class LiveFigures(NamedTuple):
    delay_median_ms: float
    delay_p99_ms: float
    live_dropped: int
    live_retrains: int


class Runs(NamedTuple):
    """On a recording of that many `seconds`."""

    seconds: float
    stages: StageRates
    startup: Startup
    replay: ReplayFigures
    live: LiveFigures | None


class Swath(NamedTuple):
    """The figures for one number of cells. `runs` is None where only the kernel was timed."""

    cells: int
    kernels: KernelRates
    runs: Runs | None

    def as_json(self) -> dict[str, object]:
        flat: dict[str, object] = {"cells": self.cells, **self.kernels._asdict()}
        if runs := self.runs:
            flat["seconds"] = runs.seconds
            flat |= runs.stages._asdict()
            flat["startup"] = runs.startup._asdict()
            flat |= runs.replay._asdict()
            if runs.live:
                flat |= runs.live._asdict()
        return flat


class Report(NamedTuple):
    """`ratios_to` names one of the `reference` rates. With the kernel alone, `readers` is empty."""

    machine: str
    cores: int
    sizes: list[Swath]
    reference: dict[str, float]
    ratios_to: str
    readers: dict[str, float]
    live_cells: int

    def as_json(self) -> dict[str, object]:
        fields: dict[str, object] = self._asdict()
        fields["sizes"] = [swath.as_json() for swath in self.sizes]
        if not self.readers:
            del fields["readers"], fields["live_cells"]
        return fields

    def as_text(self) -> str:
        references = [
            [name.replace("_", " "), self._rate(rate)] for name, rate in self.reference.items()
        ]
        parts = [
            text_table(
                "On one core. A window is 512 pulses of one cell.", ["", "windows/s"], references
            ),
            self._swaths_table(),
        ]
        if self.readers:
            best = best_replay_rate(self.sizes)
            rows = [
                [name, self._rate(rate), f"{rate / best:.1f}"]
                for name, rate in self.readers.items()
            ]
            heading = ["", "windows/s", "times the best replay"]
            parts.append(text_table("Reading, on one core", heading, rows))
        if self.live_cells:
            parts.append(
                f"At its best replay rate, this machine holds about {self.live_cells:,} cells"
                " live at 1 kHz."
            )
        return "\n\n".join(parts)

    def _rate(self, rate: float | None) -> str:
        return f"{rate:,.0f} ({rate / self.reference[self.ratios_to]:,.1f}x)" if rate else "-"

    def _swaths_table(self) -> str:
        columns = [self._column(swath) for swath in self.sizes]
        rows = [[row[0][0], *(text for _, text in row)] for row in zip(*columns, strict=True)]
        return text_table(
            f"Windows a second (and times the {self.ratios_to}), on {self.cores} cores",
            ["cells", *(f"{swath.cells:,}" for swath in self.sizes)],
            [row for row in rows if set(row[1:]) != {"-"}],
        )

    def _column(self, swath: Swath) -> list[tuple[str, str]]:
        """Each figure's name and text."""
        figures = [
            ("feature kernel, one core", self._rate(swath.kernels.kernel)),
            ("feature kernel, GPU", self._rate(swath.kernels.kernel_gpu)),
        ]
        if not (runs := swath.runs):
            return figures
        figures += [
            ("stage: ingest", self._rate(runs.stages.read)),
            ("stage: features", self._rate(runs.stages.features)),
            ("stage: detect, track", self._rate(runs.stages.detect)),
            (
                "feature cores that ingest can feed",
                f"{runs.stages.read / runs.stages.features:.1f}",
            ),
            ("and that detect can follow", f"{runs.stages.detect / runs.stages.features:.1f}"),
            ("replay, whole process", self._rate(runs.replay.pipeline)),
            ("recording, s", f"{runs.seconds:.0f}"),
            ("replay, s", f"{runs.replay.replay_s:.2f}"),
            ("retrains in it", f"{runs.replay.replay_retrains}"),
            ("peak memory, MB", f"{runs.replay.peak_mb:,.0f}"),
        ]
        if live := runs.live:
            figures += [
                ("live delay, median ms", f"{live.delay_median_ms:.1f}"),
                ("live delay, 99% ms", f"{live.delay_p99_ms:.1f}"),
                ("live pulses dropped", f"{live.live_dropped:,}"),
                ("retrains in it", f"{live.live_retrains}"),
            ]
        return [
            *figures,
            ("start-up: help, s", f"{runs.startup.help_s:.2f}"),
            ("start-up: info, s", f"{runs.startup.info_s:.2f}"),
            ("start-up: replay, s", f"{runs.startup.replay_s:.2f}"),
        ]


def best_replay_rate(sizes: list[Swath]) -> float:
    return max((swath.runs.replay.pipeline for swath in sizes if swath.runs), default=0.0)
