"""Draws threshold.png, from the simulator's `bursty` sea where it falls into noise."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from seastare.stages.detect.threshold.regional_tails import (
    JOINED,
    LEVELS,
    fit_regions,
    regional_levels,
)
from seastare.stages.ingest.readers.simulated import simulated_recording
from seastare.stages.model.tail import to_bins
from seastare.stages.simulator.scenario import make_scenario
from seastare.tools import api

PFA = 1e-4
ZONES = {"Near zone, in the sea": slice(0, 32), "Far zone, in noise": slice(96, 128)}

radar = {"cells": 128, "first_range_m": 110, "falloff_exponent": 3}
scenario = make_scenario({"seconds": 120, "radar": radar, "sea": [{"state": "bursty"}]})
run = api.detect(simulated_recording(scenario), api.load_settings(frozen=True))

figure = Figure(figsize=(7, 4), layout="constrained")
axes = figure.subplots()
for colour, (name, cells) in zip(("C0", "C1"), ZONES.items(), strict=True):
    scores = np.sort(run.score[:, cells], None)[::-1]
    counts = np.bincount(to_bins(scores) // JOINED, minlength=LEVELS).astype(np.int32)
    tails = fit_regions(counts[None, None], PFA, run.model.tail.scale, repeats=1)
    rates = np.geomspace(0.5, 1e-5)
    threshold, *levels = (regional_levels(tails, rate, 0, 0).item() for rate in (PFA, *rates))
    shares = np.arange(1, len(scores) + 1) / len(scores)
    axes.semilogy(scores, shares, ".", color=colour, markersize=4, label=name)
    axes.semilogy(levels, rates, color=colour, linewidth=1)
    axes.plot([threshold, threshold], [PFA, 1e-5], "--", color=colour)
    axes.annotate("T", (threshold, 1.2e-5), xytext=(3, 0), textcoords="offset points", color=colour)
axes.axhline(PFA, color="black", linestyle="--", linewidth=1, label="The set Pfa")
axes.set(xlabel="Score", ylabel="Share of clutter above that score", ylim=(1e-5, 0.5))
axes.set_xlim(left=float(np.median(run.score)))
axes.legend()
figure.savefig(Path(__file__).with_name("threshold.png"), dpi=100)
