"""Evaluation results as tables of text."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from ..tables import text_table
from .mcmaster import PUBLISHED_PD, known_truth
from .rates import rate_text
from .records import Estimate, Evaluation, Mean, Performance

PROTOCOLS = {
    "held-out": "held out in time: nothing counted was trained on or had set a threshold",
    "paper": "the paper's protocol: rivals are trained, thresholded and counted on one clutter",
}


def title_of(result: Evaluation) -> str:
    return " ".join(filter(None, [Path(result.file).name, result.pol]))


def _recording_table(result: Evaluation, protocol: str) -> str:
    rows = [
        [
            name,
            rate_text(row.pd, ".3f"),
            rate_text(row.pfa, ".2g"),
            rate_text(row.pd_at_true_pfa, ".3f"),
        ]
        for name, row in result.protocols[protocol].items()
    ]
    ours = result.protocols[protocol]["seastare"]
    title = (
        f"{title_of(result)} ({result.data}), window {result.window},"
        f" Pfa set to {result.pfa:g};"
        f" seastare counted from {ours.from_s:.0f} s,"
        f" over {ours.pfa.of:,} clutter windows\n"
        f"{PROTOCOLS[protocol].capitalize()}. Intervals are 95%."
    )
    table = text_table(
        title, ["detector", "Pd", "measured Pfa", f"Pd at a true {result.pfa:g}"], rows
    )
    curves = {
        name: row.pd_by_scr for name, row in result.protocols[protocol].items() if row.pd_by_scr
    }
    if curves:
        rows = [[name, *(f"{pd:.2f}" for _, pd in curve)] for name, curve in curves.items()]
        columns = ["detector", *(f"{scr:g} dB" for scr, _ in ours.pd_by_scr)]
        table += "\n\n" + text_table(
            "Pd for simulated targets added to that clutter, at those thresholds", columns, rows
        )
    return f"{table}\nFalse confirmed tracks: {result.false_tracks} in {result.seconds:.0f} s."


def _mean(protocol: str, window: int, detector: str, rows: list[Performance]) -> Mean:
    pds = [row.pd.rate for row in rows if row.pd.rate is not None]
    pfa = None
    if counted := [row.pfa for row in rows if row.pfa.of]:
        values = np.array([(each.rate, *(each.interval or ())) for each in counted])
        pooled, low, high = np.average(values, 0, [each.of for each in counted]).tolist()
        pfa = Estimate(pooled, (low, high))
    return Mean(protocol, window, detector, len(rows), float(np.mean(pds)) if pds else None, pfa)


def means(results: list[Evaluation]) -> list[Mean]:
    """Over recordings: the mean of Pd, and Pfa pooled, with the mean of its intervals."""
    groups: dict[tuple[str, int, str], list[Performance]] = defaultdict(list)
    for result in results:
        for protocol, rows in result.protocols.items():
            for name, row in rows.items():
                groups[protocol, result.window, name].append(row)
    return [_mean(*key, rows) for key, rows in groups.items()]


def _means_table(protocol: str, found: list[Mean], published: bool) -> str:
    columns = ["detector", "window", "sets", "mean Pd", "measured Pfa"]
    rows = [
        [
            mean.detector,
            mean.window,
            mean.sets,
            "-" if mean.pd is None else f"{mean.pd:.3f}",
            rate_text(mean.pfa, ".2g"),
        ]
        for mean in found
    ]
    if published:
        columns.append("published, 40 sets")
        for row, mean in zip(rows, found, strict=True):
            row.append(PUBLISHED_PD.get(mean.detector, "-"))
    return text_table(f"All recordings, {PROTOCOLS[protocol]}", columns, rows)


def report_text(results: list[Evaluation]) -> str:
    parts = [
        _recording_table(result, protocol) for result in results for protocol in result.protocols
    ]
    if len(results) > 1:
        published = any(known_truth(Path(result.file)) for result in results)
        for protocol in PROTOCOLS:
            if found := [mean for mean in means(results) if mean.protocol == protocol]:
                parts.append(_means_table(protocol, found, published))
    return "\n\n".join(parts)
