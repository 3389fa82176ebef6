"""The runs behind the figures for separability and feature selection."""

import json

import numpy as np
import pytest
from seastare.stages.assess.ranking import neighbour_graph
from seastare.stages.assess.separability import measure_m
from seastare.stages.assess.table import read_table
from seastare.stages.assess.ufser import UFSER
from shapes import shapes
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from support import data, seastare

pytestmark = [pytest.mark.figures, pytest.mark.timeout(4 * 3600)]
SEAS = ["calm", "swell", "moderate", "rough", "spiky"]
TABLES = {
    "banknote_authentication.csv": ("4", []),
    "breast-cancer-wisconsin.data": ("10", ["0"]),
    "wdbc.data": ("1", ["0"]),
    "Algerian_forest_fires_dataset_UPDATE.csv": ("13", ["0,1,2"]),
    "spambase.data": ("57", []),
    "sonar.all-data": ("60", []),
    "mammographic_masses.data": ("5", []),
    "transfusion.data": ("4", []),
    "haberman.data": ("3", []),
}


def mean_error(values, labels):
    """Of the paper's four classifiers, on standardised features, by 2 x 5-fold validation."""
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    models = SVC(), KNeighborsClassifier(), LinearSVC(), LogisticRegression(max_iter=1000)
    return 1 - np.mean(
        [
            cross_val_score(make_pipeline(StandardScaler(), m), values, labels, cv=folds)
            for m in models
        ]
    )


def test_m_follows_the_error_of_classifiers():
    tables = [read_table(data(f"tables/{name}"), *options)[:2] for name, options in TABLES.items()]
    for what, sets, k in (("nine tables", tables, 1), ("six shapes, k = 8", shapes().values(), 8)):
        pairs = np.array([(measure_m(*each, k), mean_error(*each)) for each in sets])
        print(
            f"\n{what}: r = {np.corrcoef(pairs.T)[0, 1]:.2f}; M, error: {pairs.round(3).tolist()}"
        )
        assert np.corrcoef(pairs.T)[0, 1] > 0.5


def test_m_follows_missed_detections():
    report = json.loads(seastare("evaluate", *SEAS, "--graded", "--json").stdout)
    rows = [each["protocols"]["held-out"]["seastare"] for each in report["results"]]
    m, missed = (
        np.ravel([each["m_by_scr"] for each in report["results"]]),
        1 - np.array([row["pd_by_scr"] for row in rows])[..., 1].ravel(),
    )
    print(
        f"\n{len(m)} sets: r = {np.corrcoef(m, missed)[0, 1]:.2f};"
        f" {report['means']}; {report['graded']}"
    )
    assert np.corrcoef(m, missed)[0, 1] > 0.5


def by_laplacian_score(standard):
    graph = neighbour_graph(standard, 16)
    degree = np.ravel(graph.sum(1))
    centred = standard - degree @ standard / degree.sum()
    return np.argsort(-np.sum(centred * (graph @ centred), 0) / (degree @ centred**2))


def test_selection_on_sonar():
    values, labels = read_table(data("tables/sonar.all-data"), "60")[:2]
    rng, kept, found = np.random.default_rng(0), [6, 12, 24, 36, 48, 60], {}
    for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0).split(
        values, labels
    ):
        standard = StandardScaler().fit(values[train]).transform(values)
        orders = {
            "UFSER": [UFSER().fit(standard[train]).ranking_],
            "UFSER, diffusion 0": [UFSER(diffusion=0).fit(standard[train]).ranking_],
            "Laplacian score": [by_laplacian_score(standard[train])],
            "random": [rng.permutation(60) for _ in range(10)],
        }
        for name, rankings in orders.items():
            found.setdefault(name, []).extend(
                [
                    SVC().fit(x[train], labels[train]).score(x[test], labels[test])
                    for x in (standard[:, order[:k]] for k in kept)
                ]
                for order in rankings
            )
    print(
        f"\nkept: {kept}",
        *(f"{name}: {np.mean(rows, 0).round(3)}" for name, rows in found.items()),
        sep="\n",
    )
    assert len({np.mean(rows, 0)[-1].round(9) for rows in found.values()}) == 1


def test_training_on_the_top_features(tmp_path):
    found = {}
    for keep in (0, 24, 12):
        (tmp_path / "top.toml").write_text(f"[training]\nkeep_features = {keep}\n")
        output = seastare(
            "evaluate",
            *SEAS,
            "--config",
            tmp_path / "top.toml",
            "--sweep-scr",
            "-15,-10,-5",
            "--json",
            "--jobs",
            1,
        ).stdout
        report = json.loads(output)
        curves = [
            each["protocols"]["held-out"]["seastare"]["pd_by_scr"] for each in report["results"]
        ]
        found[keep] = np.mean(curves, (0, 1))[1]
        print(f"\nkeep {keep}: mean Pd {found[keep]:.3f}, Pfa {report['means'][0]['pfa']}")
    assert found[0] >= max(found.values()) - 0.02
