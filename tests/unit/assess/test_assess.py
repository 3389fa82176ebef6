import json

import numpy as np
import pytest
from commands import command, refused
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from seastare.pipeline.errors import InputError
from seastare.stages.assess import ranking
from seastare.stages.assess.distances import distance_measures
from seastare.stages.assess.grading import graded_test
from seastare.stages.assess.layers import layer_report, pooled, separability_loss
from seastare.stages.assess.separability import measure_m
from seastare.stages.assess.table import read_table
from seastare.stages.assess.ufser import UFSER
from seastare.tools import api
from shapes import planted, shapes
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import data, lines, simulated, summary


def direct_m(values, labels):
    (m, n), scatter = values.shape, lambda rows: (rows - rows.mean(0)).T @ (rows - rows.mean(0))
    within = sum(scatter(values[labels == each]) for each in np.unique(labels))
    one, other = (
        np.linalg.slogdet(m * np.eye(n) + n / 0.01 * s)[1] for s in (within, scatter(values))
    )
    return np.exp(one - other)


def direct_distances(values, labels):
    m, apart = len(values), cdist(values, values) + np.diag(np.full(len(values), np.inf))
    same = labels[:, None] == labels
    friend, enemy = (np.where(mask, apart, np.inf).min(1) for mask in (same, ~same))
    gower = (
        cdist(*[values / np.maximum(np.ptp(values, axis=0), 1e-300)] * 2, "cityblock")
        / values.shape[1]
    )
    statistics = [
        stats.ks_2samp(
            own[np.triu_indices(len(own), 1)],
            apart[labels == k][:, labels != k].ravel(),
            method="asymp",
        )[0]
        for k in np.unique(labels)
        for own in [apart[labels == k][:, labels == k]]
    ]
    return {
        "N2": friend.sum() / (friend.sum() + enemy.sum()),
        "LSC": 1 - (apart < enemy[:, None]).sum() / m**2,
        "Density": 1 - ((gower < 0.15) & same).sum() / (m * (m - 1)) + 1 / (m - 1),
        "DSI": 1 - np.mean(statistics),
    }


@given(st.integers(0, 99), st.sampled_from([6, 40, 9000]), st.sampled_from([1, 5, 60]))
def test_m_is_the_direct_formula(seed, rows, columns):
    rng, labels = np.random.default_rng(seed), np.arange(rows) % 3 == 0
    values = (rng.normal(size=(rows, columns)) + labels[:, None]) * 10 ** rng.uniform(
        -3, 2, columns
    ) + 1e4
    values[:, 4:5] = 7
    assert measure_m(values, labels) == pytest.approx(direct_m(values, labels), rel=1e-6)


def test_many_classes_are_taken_in_pairs():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [50, 100, 200])
    values = rng.normal(size=(350, 3)) + labels[:, None]
    each = [direct_m(values[labels != k], labels[labels != k]) for k in range(3)]
    assert measure_m(values, labels) == pytest.approx(np.average(each, weights=[300, 250, 150]))


@pytest.mark.parametrize(
    ("rows", "columns", "classes", "whole"),
    [(12, 40, 2, False), (300, 3, 3, False), (700, 4, 2, True)],
)
def test_distance_measures_are_their_definitions(rows, columns, classes, whole):
    rng = np.random.default_rng(rows)
    labels = rng.permutation(rows) % classes
    values = rng.normal(size=(rows, columns)) * 2 + labels[:, None]
    values[:, 1] = 5
    values = values.round() if whole else values  # ties and repeated rows
    assert distance_measures(values, labels) == pytest.approx(
        direct_distances(values, labels), abs=3e-4
    )


@pytest.mark.parametrize("k", [8, "bic"])
def test_the_mixture_form_sees_past_shape(k):
    found = {name: measure_m(*each, k) for name, each in shapes(1000).items()}
    assert min(found, key=found.get) == "blobs" and max(found, key=found.get) == "mixed"
    assert measure_m(*shapes(1000)["circles"]) > 0.99 > 0.2 > found["circles"]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("banknote_authentication.csv", "--label 4", (0.1355, 0.0883, 0.9022, 0.8027, 0.7649)),
        (
            "breast-cancer-wisconsin.data",
            "--label 10 --drop 0",
            (0.1567, 0.2491, 0.6636, 0.6203, 0.3157),
        ),
        ("wdbc.data", "--label 1 --drop 0", (0.2497, 0.1380, 0.9140, 0.5630, 0.5833)),
        ("sonar.all-data", "--label -1", (0.4497, 0.4079, 0.9754, 0.9333, 0.9457)),
        ("haberman.data", "--label 3", (0.9102, 0.4428, 0.9886, 0.8279, 0.9482)),
        ("spambase.data", "--label 57", (0.4402, 0.2553, 0.9967, 0.4780, 0.8296)),
        (
            "Algerian_forest_fires_dataset_UPDATE.csv",
            "--label classes --drop day,month --drop year",
            (0.2887, 0.2766, 0.9103, 0.7150, 0.7058),
        ),
    ],
)
def test_the_papers_table(name, options, expected):
    found = json.loads(
        command("separability", data(f"tables/{name}"), *options.split(), "--json").stdout
    )
    assert found["classes"] == 2
    for key, value, tolerance in zip(
        ("M", "N2", "LSC", "Density", "DSI"), expected, (2e-4, 5e-4, 5e-4, 0.01, 5e-4), strict=True
    ):
        assert found[key] == pytest.approx(value, abs=tolerance)


CLEAN = "1.5,2,a\n2.5,1,b\n0.5,7,a\n3.25,4,b\n"


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        (CLEAN, 0),
        ("\ufeffx,y,kind\r\n" + CLEAN.replace("\n", "\r\n\r\n"), 0),
        (
            "Harbour, 2026\nx, y ,Kind \n"
            + CLEAN[:16]
            + "Second day\nX,Y,KIND\n"
            + CLEAN[16:].upper(),
            3,
        ),
        (CLEAN.replace(",", ";").replace(".", ",").replace("a\n", " a  \n"), 0),
        (CLEAN.replace(",", "\t") + "?\t1\ta\n1\t2\t?\n1\t\tb\n1\t2\ta\t9\n", 4),
        ("0,1,2\n" + CLEAN, 0),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, left_out):
    (tmp_path / "t.csv").write_text(text, newline="")
    table = read_table(tmp_path / "t.csv", "2")
    assert table.values.tolist() == [[1.5, 2], [2.5, 1], [0.5, 7], [3.25, 4]]
    assert table.labels.tolist() == ["a", "b", "a", "b"]
    assert table.left_out == left_out == sum(int(note.split()[0]) for note in table.notes)


def test_columns_of_words(tmp_path):
    rows = ["id,sex,x,y", *(f"p{n},{'MF'[n % 2]},{n * n},{n // 3}" for n in range(6))]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    table = read_table(tmp_path / "t.csv", "Y")
    assert (table.columns, table.values[:2].tolist(), len(table.notes)) == (
        [1, 2],
        [[1, 0], [0, 1]],
        2,
    )
    assert read_table(tmp_path / "t.csv").columns == [2, 3]


def test_bad_tables_get_one_message(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("x,y,kind\n" + CLEAN.replace("b", "a"))
    assert "two classes" in refused("separability", path, "--label", "kind")
    assert "one of: x, y, kind" in refused("separability", path, "--label", "type")
    assert "really the label" in refused("separability", path, "--label", "x", "--drop", "kind")
    assert "--keep" in refused("select", path, "--keep", 3, "--drop", "kind")
    assert "No such file" in refused("select", tmp_path / "none.csv", "--keep", 1)
    with pytest.raises(InputError, match="NaN"):
        measure_m([[1], [np.nan], [2]], [0, 1, 1])


@parametrize_with_checks([UFSER()])
def test_ufser_is_a_scikit_learn_selector(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("rows", "columns"), [(300, 40), (30, 200)])
def test_the_elastic_net_is_scikit_learns(rows, columns):
    rng = np.random.default_rng(rows)
    values = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, columns)) / 3
    values += rng.normal(0, 0.7, (rows, columns))
    targets = values[:, :3] + rng.normal(size=(rows, 3))
    theirs = ElasticNet(0.02, l1_ratio=0.6, fit_intercept=False, tol=1e-9, max_iter=100_000)
    ours = ranking.elastic_net(values, targets, 0.02, 0.6)
    np.testing.assert_allclose(ours.T, theirs.fit(values, targets).coef_, atol=2e-3)


def test_both_searches_give_one_graph(monkeypatch):
    values = np.random.default_rng(0).normal(size=(300, 9))
    paired = ranking.neighbour_graph(values, 16).toarray()
    monkeypatch.setattr(ranking, "PAIRED_ROWS", 0)
    np.testing.assert_allclose(paired, ranking.neighbour_graph(values, 16).toarray(), atol=1e-9)


@pytest.mark.parametrize(("rows", "apart"), [(250, 5), (3000, 3), (1000, 40)])
def test_ufser_finds_planted_columns_and_not_their_copies(rows, apart):
    values = planted(rows, seed=11, apart=apart)
    selector = UFSER(5).fit(values)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2, 3, 4]
    assert selector.ranking_[-1] == values.shape[1] - 1


def test_select_leaves_out_a_numeric_label(tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    values = rng.normal(size=(200, 3)) + labels[:, None] * [0, 3, 0]
    path = tmp_path / "t.csv"
    np.savetxt(path, np.c_[labels, values], delimiter=",", header="Class,a,b,c", comments="")
    found = command("select", path, "--keep", 3, "--json")
    assert "column Class is left out" in found.stderr
    assert sorted(json.loads(found.stdout)["selected"]) == [1, 2, 3]
    assert found.stdout == command("select", path, "--keep", 3, "--json", "--drop", 0).stdout


def test_select_gives_the_files_own_column_indices(tmp_path):
    values = planted(400, informative=3, apart=6)
    np.savetxt(tmp_path / "t.csv", np.column_stack([np.arange(400), values]), delimiter=";")
    select = "select", tmp_path / "t.csv", "--drop", 0, "--json"
    assert sorted(
        json.loads(command(*select, "--keep", 3, "--plot", tmp_path / "a.png").stdout)["selected"]
    ) == [1, 2, 3]
    np.savetxt(tmp_path / "t.csv", values[:10])  # more columns than rows
    assert len(json.loads(command(*select, "--keep", 20).stdout)["selected"]) == 20
    assert (tmp_path / "a.png").stat().st_size


def test_the_commands_take_features(harbour, tmp_path):
    command("features", harbour, "--stop", 10, "--out", tmp_path / "f.npz")
    target, clutter = (
        json.loads(
            command(
                "separability",
                tmp_path / "f.npz",
                "--target-cells",
                cell,
                "--measures",
                "m",
                "--json",
                "--plot",
                tmp_path / f"{cell}.svg",
            ).stdout
        )
        for cell in (10, 20)
    )
    assert target["M"] < 0.6 < 0.9 < clutter["M"] and "N2" not in target
    assert set(
        json.loads(command("select", tmp_path / "f.npz", "--keep", 5, "--json").stdout)["names"]
    ) < set(api.Settings().features.names)


def test_the_loss_is_one_formula_for_numpy_and_torch_and_has_gradients():
    torch = pytest.importorskip("torch")
    rng, labels = np.random.default_rng(0), np.arange(12) % 3
    layers = [rng.normal(size=shape) for shape in ((12, 8, 5, 7), (12, 3, 9), (12, 4))]
    tensors = [torch.tensor(layer, requires_grad=True) for layer in layers]
    expected = torch.nn.functional.adaptive_avg_pool2d(tensors[0], 2).flatten(1)
    torch.testing.assert_close(pooled(tensors[0]), expected)
    assert separability_loss(layers, labels) == pytest.approx(
        sum(np.log2(direct_m(pooled(each), labels)) for each in layers)
    )
    for scheme in ("layers", "mean"):
        loss = separability_loss(tensors, torch.tensor(labels), scheme)
        assert loss.item() == pytest.approx(separability_loss(layers, labels, scheme))
        assert torch.autograd.gradcheck(
            lambda last, s=scheme: separability_loss([*tensors[:2], last], torch.tensor(labels), s),
            tensors[2],
        )
    assert separability_loss(layers, np.zeros(12)) == pytest.approx(0, abs=1e-9)


def test_descending_the_loss_separates_a_layer():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    values, labels = (torch.tensor(each) for each in shapes(300)["circles"])
    network = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2))
    optimiser = torch.optim.Adam(network.parameters(), 0.03)
    for _ in range(150):
        optimiser.zero_grad()
        separability_loss([network(values.float())], labels).backward()
        optimiser.step()
    report = layer_report({"input": values, "output": network(values.float())}, labels)
    assert report["output"] < 0.1 < 0.9 < report["input"]


def test_graded_testing_finds_where_a_model_fails():
    rng, labels = np.random.default_rng(0), np.arange(2000) % 2
    sets = {
        f"{apart}": (rng.normal(size=(2000, 2)) + apart * (labels[:, None] - 0.5), labels)
        for apart in (0.2, 4, 1, 2)
    }
    grades = graded_test(LogisticRegression().fit(*sets["2"]).predict, sets, tiers=4, passing=0.85)
    assert [tier.sets for tier in grades.tiers] == [
        ["4"],
        ["2"],
        ["1"],
        ["0.2"],
    ] and grades.fails_at == 3
    assert grades.weighted_accuracy < np.mean([tier.accuracy for tier in grades.tiers])


def test_evaluate_grades_seas_and_scrs(tmp_path):
    for sea in ("calm", "rough"):
        command("simulate", sea, "--seconds", 24, "--out", tmp_path / f"{sea}.npz")
    assert (
        "fails at" in command("evaluate", tmp_path, "--graded", 3, "--out", tmp_path / "out").stdout
    )
    grades = json.loads((tmp_path / "out/evaluation.json").read_text())["graded"]["seastare"]
    easy, _, hard = grades["tiers"]
    assert "calm.npz at -20 dB" in hard["sets"] and "rough.npz at 5 dB" in easy["sets"]
    assert easy["accuracy"] > 0.9 > 0.5 > hard["accuracy"] and grades["fails_at"] == 3


def test_a_retrain_publishes_difficulty_and_ranking(harbour_out):
    swap = lines(harbour_out, "events")[-1]
    assert 0 < swap["difficulty"] == summary(harbour_out)["difficulty"] < 1
    assert sorted(swap["ranking"]) == sorted(api.Settings().features.names)


def test_a_config_trains_on_the_top_features(quick_config):
    model = api.train(
        [simulated(20, 32)], api.load_settings(quick_config, training={"keep_features": 6})
    )
    assert len(np.unique(model.forest.feature)) == 6
