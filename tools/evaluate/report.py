"""Evaluation results as tables and plots."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ..tables import text_table
from .mcmaster import PUBLISHED_PD, known_truth
from .rates import rate_text

Record = dict[str, Any]
PROTOCOLS = {
    "held-out": "held out in time: nothing counted was trained on or had set a threshold",
    "paper": "the paper's protocol: rivals are trained, thresholded and counted on one clutter",
}


def title_of(result: Record) -> str:
    return " ".join(filter(None, [Path(result["file"]).name, result["pol"]]))


def _recording_table(result: Record, protocol: str) -> str:
    rows = [
        [
            name,
            rate_text(row["pd"], ".3f"),
            rate_text(row["pfa"], ".2g"),
            rate_text(row["pd_at_true_pfa"], ".3f"),
        ]
        for name, row in result["protocols"][protocol].items()
    ]
    ours = result["protocols"][protocol]["seastare"]
    title = (
        f"{title_of(result)} ({result['data']}), window {result['window']},"
        f" Pfa set to {result['pfa']:g};"
        f" seastare counted from {ours['from_s']:.0f} s,"
        f" over {ours['pfa']['of']:,} clutter windows\n"
        f"{PROTOCOLS[protocol].capitalize()}. Intervals are 95%."
    )
    table = text_table(
        title, ["detector", "Pd", "measured Pfa", f"Pd at a true {result['pfa']:g}"], rows
    )
    curves = {
        name: row["pd_by_scr"]
        for name, row in result["protocols"][protocol].items()
        if row["pd_by_scr"]
    }
    if curves:
        rows = [[name, *(f"{pd:.2f}" for _, pd in curve)] for name, curve in curves.items()]
        columns = ["detector", *(f"{scr:g} dB" for scr, _ in ours["pd_by_scr"])]
        table += "\n\n" + text_table(
            "Pd for simulated targets added to that clutter, at those thresholds", columns, rows
        )
    return (
        f"{table}\nFalse confirmed tracks: {result['false_tracks']} in {result['seconds']:.0f} s."
    )


def means(results: list[Record]) -> list[Record]:
    """Over recordings: the mean of Pd, and Pfa pooled, with the mean of its intervals."""
    groups = defaultdict(list)
    for result in results:
        for protocol, rows in result["protocols"].items():
            for name, row in rows.items():
                groups[protocol, result["window"], name].append(row)
    found = []
    for (protocol, window, name), rows in groups.items():
        pds = [row["pd"]["rate"] for row in rows if row["pd"]["of"]]
        pfa = None
        if counted := [row["pfa"] for row in rows if row["pfa"]["of"]]:
            weights = [each["of"] for each in counted]
            pooled = (
                np.average([each[key] for each in counted], 0, weights).tolist()
                for key in ("rate", "interval")
            )
            pfa = dict(zip(("rate", "interval"), pooled, strict=True))
        pd = float(np.mean(pds)) if pds else None
        found.append(
            {
                "protocol": protocol,
                "window": window,
                "detector": name,
                "sets": len(rows),
                "pd": pd,
                "pfa": pfa,
            }
        )
    return found


def report_text(results: list[Record]) -> str:
    parts = [
        _recording_table(result, protocol) for result in results for protocol in result["protocols"]
    ]
    published = any(known_truth(Path(result["file"])) for result in results)
    for protocol, described in PROTOCOLS.items() if len(results) > 1 else ():
        rows = [
            [
                mean["detector"],
                mean["window"],
                mean["sets"],
                "-" if mean["pd"] is None else f"{mean['pd']:.3f}",
                rate_text(mean["pfa"], ".2g"),
            ]
            + [PUBLISHED_PD.get(mean["detector"], "-")] * published
            for mean in means(results)
            if mean["protocol"] == protocol
        ]
        columns = [
            "detector",
            "window",
            "sets",
            "mean Pd",
            "measured Pfa",
            *["published, 40 sets"] * published,
        ]
        if rows:
            parts.append(text_table(f"All recordings, {described}", columns, rows))
    return "\n\n".join(parts)


def _plot(path: Path, title: str, across: str, curves: dict[str, Any], log: bool) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for index, (name, curve) in enumerate(curves.items()):
        style: Any = (
            {"color": "black", "lw": 2.5}
            if name == "seastare"
            else {"ls": ("-", "--")[index // 11 % 2]}
        )
        axes.plot(
            *np.transpose([point for point in curve if point[0] > 0 or not log]),
            marker=".",
            label=name,
            **style,
        )
    axes.set(xlabel=across, ylabel="Pd", ylim=(0, 1.02), xscale="log" if log else "linear")
    axes.set_title(title, parse_math=False, fontsize="medium")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", fontsize="small")
    figure.savefig(path, dpi=110)


def write_plots(results: list[Record], folder: Path) -> None:
    for number, result in enumerate(results, 1):
        rows, suffix = next(iter(result["protocols"].values())), f"-{number}" * (len(results) > 1)
        title = f"{title_of(result)} ({result['data']}), window {result['window']}"
        for key, name, across in (
            ("roc", "roc", "measured Pfa"),
            ("pd_by_scr", "pd-scr", "SCR, dB"),
        ):
            if curves := {detector: row[key] for detector, row in rows.items() if row[key]}:
                _plot(folder / f"{name}{suffix}.png", title, across, curves, log=key == "roc")
    by_window = defaultdict(list)
    for mean in means(results):
        if mean["pd"] is not None and mean["protocol"] == next(iter(results[0]["protocols"])):
            by_window[mean["detector"]].append([mean["window"], mean["pd"]])
    if any(len(curve) > 1 for curve in by_window.values()):
        title = f"Mean Pd, Pfa set to {results[0]['pfa']:g}"
        _plot(folder / "pd-window.png", title, "window, pulses", by_window, log=False)
