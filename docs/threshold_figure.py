"""Draws threshold.png, from a minute of the simulator's `moderate` sea. Run it from anywhere."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from seastare.stages.model.tail import RATES, fit_tail
from seastare.tools import api

PFA = 1e-4

run = api.detect(api.open_recording("moderate", stop_s=60), api.load_settings(frozen=True))
scores = np.sort(run.score[np.isfinite(run.score)])[::-1]
tail = fit_tail(scores)
threshold = tail.threshold(PFA)

figure = Figure(figsize=(7, 4), layout="constrained")
axes = figure.subplots()
shares = np.arange(1, len(scores) + 1) / len(scores)
axes.semilogy(scores, shares, ".", markersize=3, label=f"{len(scores):,} clutter windows")
axes.semilogy(tail.scores, RATES, label="counted, then an exponential tail")
axes.plot([scores.min(), threshold, threshold], [PFA, PFA, 1e-6], "k--", label="set Pfa, threshold")
axes.set(xlabel="Score", ylabel="Share of clutter above that score", ylim=(1e-6, 1))
axes.set_xlim(np.median(scores), threshold + 4)
axes.legend()
figure.savefig(Path(__file__).with_name("threshold.png"), dpi=100)
