"""The table as text, and the grid of speed and SCR as a plot."""

import io

import msgspec
import numpy as np

from ..evaluate.rates import rate_text
from ..outputs import PICTURE_MARKS
from ..tables import text_table
from .bounds import Outcome
from .rows import GRID_SCRS_DB, GRID_SPEEDS_MPS, grid_row_name

TITLE = (
    "From a cold start with default settings, counted after 30 s. Rows are simulated, but for\n"
    "measured/. Pd is given for each target, and the filter bank's at the same measured Pfa."
)


class Result(msgspec.Struct, frozen=True):
    row: str
    outcome: Outcome
    failures: list[str]

    @property
    def verdict(self) -> str:
        if self.outcome.skipped:
            return "skipped"
        return "FAIL" if self.failures else "pass"


def _pds(pd: dict[str, float]) -> str:
    return " ".join(f"{value:.2f}" for value in pd.values()) or "-"


def _cells(result: Result) -> list[str]:
    outcome = result.outcome
    return [
        result.row,
        result.verdict,
        rate_text(outcome.pfa, ".1e"),
        "-" if outcome.false_tracks is None else str(outcome.false_tracks),
        _pds(outcome.pd),
        _pds(outcome.rival_pd),
    ]


def _remarks(result: Result) -> list[str]:
    """Why it failed or was skipped; or else its readings, if the table shows none of them."""
    if result.outcome.skipped:
        return [result.outcome.skipped]
    if result.failures or result.outcome.pfa:
        return result.failures
    return [f"{each.figure} is {each.value:.3g}" for each in result.outcome.readings]


def report_text(results: list[Result]) -> str:
    columns = ["row", "result", "measured Pfa (95%)", "false tracks", "Pd", "filter bank's Pd"]
    # The grid has more targets, so its rows would widen all the others.
    grid = [each for each in results if each.row.startswith("grid/")]
    others = [each for each in results if each not in grid]
    grid_title = f"Boats at {', '.join(map(str, GRID_SCRS_DB))} dB SCR"
    parts = [TITLE]
    for title, chosen in (("", others), (grid_title, grid)):
        if chosen:
            parts.append(text_table(title, columns, [*map(_cells, chosen)]).lstrip("\n"))
    remarks = [f"{each.row}: {remark}" for each in results for remark in _remarks(each)]
    verdicts = [each.verdict for each in results]
    cpu_minutes = sum(each.outcome.cpu_s for each in results) / 60
    total = (
        f"{verdicts.count('pass')} passed, {verdicts.count('FAIL')} failed and"
        f" {verdicts.count('skipped')} skipped, in {cpu_minutes:.1f} minutes of CPU time."
    )
    return "\n\n".join(filter(None, [*parts, "\n".join(remarks), total]))


def grid_plot(results: list[Result]) -> bytes | None:
    """As a PNG, or None if none of the grid's rows was run."""
    from matplotlib.figure import Figure

    outcomes = {each.row: each.outcome for each in results if each.outcome.pd}
    speeds = [speed for speed in GRID_SPEEDS_MPS if grid_row_name(speed) in outcomes]
    if not speeds:
        return None
    ours = np.array([[*outcomes[grid_row_name(speed)].pd.values()] for speed in speeds]).T
    rival = np.array([[*outcomes[grid_row_name(speed)].rival_pd.values()] for speed in speeds]).T
    figure = Figure(figsize=(14, 4.2), layout="constrained")
    figure.suptitle("Pd on the simulated bursty sea, at equal measured Pfa (set to 1e-3)")
    panels = [
        ("seastare", ours, "Blues", 0),
        ("Filter bank", rival, "Blues", 0),
        ("seastare less the filter bank", ours - rival, "RdBu", -1),
    ]
    for axes, (title, pd, colours, lowest) in zip(figure.subplots(1, 3), panels, strict=True):
        axes.imshow(pd, colours, vmin=lowest, vmax=1, origin="lower", aspect="auto")
        for (row, column), value in np.ndenumerate(pd):
            ink = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=ink, size=8)
        axes.set_xticks(range(len(speeds)), [f"{speed:g}" for speed in speeds])
        axes.set_yticks(range(len(GRID_SCRS_DB)), [str(scr_db) for scr_db in GRID_SCRS_DB])
        axes.set(title=title, xlabel="closing speed, m/s", ylabel="SCR, dB")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100, metadata=PICTURE_MARKS["png"])
    return picture.getvalue()
