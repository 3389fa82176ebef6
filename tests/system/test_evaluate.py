import json

import numpy as np
import pandas as pd
import pytest
from commands import command, refused
from ipix_files import write_ipix
from seastare.pipeline.errors import InputError
from seastare.stages.ingest.truth import Presence, read_truth
from seastare.tools import api
from seastare.tools.evaluate.labels import label
from seastare.tools.evaluate.rates import blocks_of, rate
from seastare.tools.evaluate.rivals.catalogue import RIVALS
from support import floater, lines, noise, simulated


def test_labels_keep_targets_and_their_neighbours_out_of_the_clutter():
    truth = [Presence(1, 2, (5,)), Presence(0, 9, (12, 13), (), "ship")]
    labels = label(truth, np.arange(0, 2500, 256), api.Stream(14, 1000), 512, 2)
    assert np.flatnonzero(~labels.clutter[:, 3]).tolist() == [2, 3, 4, 5, 6, 7]
    assert np.flatnonzero(~labels.clutter[0]).tolist() == [12, 13]
    best = labels.best(np.arange(140, dtype="f4").reshape(10, 14))
    assert best.tolist() == [47, 61, 75, 89, *range(13, 140, 14)]


def test_intervals_cover_a_rate_whose_hits_come_in_runs():
    rng, block, covered = np.random.default_rng(0), blocks_of(np.arange(4000) * 0.256), 0
    for _ in range(100):
        hits = np.repeat(rng.binomial(14, 0.01, 500), 8)
        low, high = rate(hits, np.full(4000, 14), block, 2).interval
        covered += low < 0.01 < high
    assert covered >= 88


@pytest.mark.parametrize(
    "text",
    [
        "file,start,stop,cells\na.npy,1.5,20,6 7\n",
        "\ufeffTargets seen\r\n\r\nFile;Start (s);Stop (s);Cells\r\n"
        'C:\\x\\a.npy;1,5;20;"6, 7"\r\n;;;\r\n',
        "cells\tfile\tstop\tstart\n6-7\ta.npy\t20\t1.5\ncells\tfile\tstop\tstart\n",
    ],
)
def test_truth_as_people_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert read_truth(tmp_path / "t.csv") == {"a.npy": [Presence(1.5, 20, (6, 7))]}


@pytest.mark.parametrize("row", ["a.npy,x,2,6", "a.npy,3,2,6", "a.npy,0,2,6,7", "a.npy,0,2,six"])
def test_bad_truth_names_the_line(tmp_path, row):
    (tmp_path / "t.csv").write_text(f"file,start,stop,cells\n{row}\n")
    with pytest.raises(InputError, match="line 2"):
        read_truth(tmp_path / "t.csv")


def ours(output):
    return json.loads(output.stdout)["results"][0]["protocols"]["held-out"]["seastare"]


def test_it_counts_what_a_replay_detects(harbour, harbour_out, tmp_path):
    (tmp_path / "t.csv").write_text("file,start,stop,cells\nharbour,,,10\n")
    found = ours(command("evaluate", harbour, "--truth", tmp_path / "t.csv", "--json", "--skip", 0))
    cells = np.array([line["cell"] for line in lines(harbour_out, "detections")])
    assert (found["pd"]["hits"], found["pd"]["of"]) == (np.sum(cells == 10), 194)
    assert (found["pfa"]["hits"], found["pfa"]["of"]) == (np.sum(abs(cells - 10) > 2), 194 * 43)


def test_gates(harbour, tmp_path):
    command("evaluate", harbour, "--min-pd", 0.8, "--max-pfa", 0.005)
    assert "Pd is" in command("evaluate", harbour, "--min-pd", 0.9999, code=1).stderr
    assert (
        "Pfa is"
        in command("evaluate", harbour, "--target-cells", "none", "--max-pfa", 0.005, code=1).stderr
    )
    np.save(tmp_path / "x.npy", noise(1000, 14))
    assert "--target-cells" in refused("evaluate", tmp_path / "x.npy", "--prf", 1000)
    assert "cell 48" in refused("evaluate", harbour, "--target-cells", 48)


def test_a_folder_of_mcmasters_files_gives_the_papers_table(tmp_path):
    channels = {
        pol: simulated(20, 14, "calm", [floater(6, 12)], seed=seed).read()
        for seed, pol in enumerate(("hh", "hv", "vh", "vv"))
    }
    write_ipix(tmp_path / "19931108_220902_starea.cdf", channels)
    out = tmp_path / "out"
    text = command(
        "evaluate", tmp_path, "--pol", "vv", "--pfa", 0.01, "--out", out, "--sweep-scr", "-15,10"
    ).stdout
    [result] = json.loads((out / "evaluation.json").read_text())["results"]
    assert "the paper's protocol" in text.lower() and "held out" in text.lower()
    for rows in result["protocols"].values():
        assert list(rows) == ["seastare", "paper", *RIVALS]
        for name in (
            "seastare",
            "paper",
            "RAA",
            "hull-tri",
            "hull-pol",
            "knn",
            "svm",
            "forest",
            "cfar",
            "filter-bank",
        ):
            assert rows[name]["pd"]["rate"] > 0.7, name
        (_, weak), (_, strong) = rows["cfar"]["pd_by_scr"]
        assert weak < 0.1 and strong > 0.9
    for name in ("cfar", "filter-bank"):
        assert result["protocols"]["paper"][name]["pfa"]["rate"] == pytest.approx(0.01, abs=0.002)
    assert (out / "roc.png").stat().st_size and (out / "pd-scr.png").stat().st_size
    assert "<svg" in (out / "roc.svg").read_text()
    points = pd.read_csv(out / "roc.csv").query("detector == 'cfar' and protocol == 'paper'")
    expected = result["protocols"]["paper"]["cfar"]["roc"]
    assert points[["pfa", "pd"]].values == pytest.approx(np.array(expected))
    assert points.eval("pfa_low <= pfa <= pfa_high and pd_low <= pd <= pd_high").all()


def test_a_longer_window_finds_more(tmp_path, quick_config):
    options = (
        "--config",
        quick_config,
        "--sweep-window",
        "128,1024",
        "--pfa",
        0.01,
        "--out",
        tmp_path,
    )
    short, long = json.loads(command("evaluate", "floater", *options, "--json").stdout)["means"]
    assert long["pd"] > short["pd"] + 0.1 and (tmp_path / "pd-window.png").exists()
