"""The detectors that seastare is set beside. Each is fitted to tables, and then scores tables."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ....pipeline.plugins import installed, short_name
from ....stages.assess.scene import thinned
from ....stages.features.settings import PAPER_NAMES
from .plugged import GROUP, FittedClassifier, is_classifier
from .statistics import BANK_COLUMNS, Columns, Table

Score = Callable[[Table], NDArray[Any]]
PAPER, FILTER_BANK = "paper", "filter-bank"
# An SVM's cost grows as the square of its training set.
MAX_ROWS, SVM_ROWS = 10_000, 3000
NEIGHBOURS = 9
# A hull gives up at most this many of its corners, one at a time.
MAX_PEELED = 30


class Rival(NamedTuple):
    """`fit(clutter, targets, pfa)` sees only `columns`. Higher scores are more like a target.

    One that cannot be `swept` has no score for windows with a target added to every cell.
    """

    columns: tuple[str, ...]
    fit: Callable[[Table, Table, float], Score]
    swept: bool = True


def _as_it_is(clutter: Table, targets: Table, pfa: float) -> Score:
    return lambda table: table[:, 0]


def _signed_sum(clutter: Table, targets: Table, pfa: float) -> Score:
    """Each column is standardised on clutter, and turned so that targets lie on its high side."""
    low, high = np.quantile(clutter, [0.01, 0.99], 0)
    weights = np.where((targets > high).mean(0) >= (targets < low).mean(0), 1, -1) / (
        clutter.std(0) + 1e-12
    )
    return lambda table: table @ weights


def _hull(clutter: Table, targets: Table, pfa: float) -> Score:
    """How many times farther from the middle than the hull, less its outermost corners."""
    from scipy.spatial import ConvexHull

    def corners(points: NDArray[Any]) -> Any:
        return ConvexHull(points, qhull_options="QJ")  # joggled, since NR and MS are whole numbers

    middle, scale = np.median(clutter, 0), clutter.std(0) + 1e-12
    points = ((clutter - middle) / scale).astype(float)
    for _ in range(min(int(pfa * len(points)), MAX_PEELED)):
        outer = corners(points).vertices
        inner = np.delete(points, outer, 0)
        shell = np.concatenate([points[outer], inner[corners(inner).vertices]])
        volumes = [corners(np.delete(shell, index, 0)).volume for index in range(len(outer))]
        points = np.delete(points, outer[np.argmin(volumes)], 0)
    faces = corners(points).equations
    normals = (faces[:, :3] / np.maximum(-faces[:, 3:], 1e-6)).T
    return lambda table: ((table - middle) / scale @ normals).max(1)


def _learner(kind: str, clutter: Table, targets: Table, pfa: float) -> Score:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.neighbors import NearestNeighbors
    from sklearn.svm import SVC

    mean, deviation = clutter.mean(0), clutter.std(0) + 1e-12

    def scaled(table: Table) -> Table:
        # Strong targets lie thousands of deviations out, where an RBF kernel knows nothing.
        return np.arcsinh((table - mean) / deviation)

    classes = [
        scaled(thinned(each, SVM_ROWS if kind == "svm" else MAX_ROWS))
        for each in (clutter, targets)
    ]
    if kind == "knn":  # a ratio of distances, since a vote has too few levels to set a rate by
        to_clutter, to_targets = (NearestNeighbors(n_neighbors=NEIGHBOURS).fit(c) for c in classes)
        return lambda table: np.log(
            (to_clutter.kneighbors(scaled(table))[0].mean(1) + 1e-6)
            / (to_targets.kneighbors(scaled(table))[0].mean(1) + 1e-6)
        )
    values, labels = np.concatenate(classes), np.repeat([0, 1], list(map(len, classes)))
    if kind not in RIVALS:
        users = FittedClassifier(kind, values, labels)
        return lambda table: users(scaled(table))
    if kind == "svm":
        svm = SVC(class_weight="balanced").fit(values, labels)
        return lambda table: svm.decision_function(scaled(table))
    forest: Any = RandomForestClassifier(min_samples_leaf=3, random_state=0).fit(values, labels)
    return lambda table: forest.predict_proba(scaled(table))[:, 1]


RIVALS = {
    **{name: Rival((name,), _signed_sum) for name in PAPER_NAMES},
    "hurst-all": Rival(("HE", "HE_complex", "HE_phase"), _signed_sum),
    "hull-tri": Rival(("RAA", "RDPH", "RVE"), _hull),
    "hull-tf": Rival(("RI", "NR", "MS"), _hull),
    "hull-pol": Rival(("surface", "dihedral", "volume"), _hull, swept=False),
    **{kind: Rival(PAPER_NAMES, partial(_learner, kind)) for kind in ("knn", "svm", "forest")},
    "cfar": Rival(("power",), _as_it_is),
    "anmf": Rival(("ANMF",), _as_it_is),
    FILTER_BANK: Rival((BANK_COLUMNS["held-out"],), _as_it_is),
}
_BUILT_IN = {name.lower(): name for name in (PAPER, *RIVALS)}


def rival_names(compare: str | Sequence[str] | None) -> tuple[str, ...]:
    """The rivals that `--compare` names. Plug-ins are loaded, so that a bad one is refused now."""
    words = compare.split(",") if isinstance(compare, str) else compare or ()
    names = []
    for word in map(str.strip, words):
        if word.lower() == "all":
            names += _BUILT_IN.values()
        elif word.lower() in _BUILT_IN:
            names.append(_BUILT_IN[word.lower()])
        elif ":" in word or word in installed(GROUP):
            is_classifier(word)
            names.append(word)
        else:
            known = ", ".join([*_BUILT_IN.values(), *installed(GROUP)])
            raise InputError(
                f"--compare knows no {word!r}; it knows {known}, and your own as module:object"
            )
    return tuple(dict.fromkeys(names))


def shown_name(name: str, rivals: Sequence[str]) -> str:
    """A plug-in goes by its object's name, unless another detector would be taken for it."""
    others = [short_name(each) for each in rivals if each != name]
    taken = ["seastare", *_BUILT_IN.values(), *others]
    return name if short_name(name) in taken else short_name(name)


def columns_for(rivals: Sequence[str], features: tuple[str, ...]) -> Columns:
    """`features` are the run's, which a user's classifier is given."""
    plugins = [name for name in rivals if name not in _BUILT_IN.values()]
    functions = tuple(name for name in plugins if not is_classifier(name))
    return Columns(functions, features if len(functions) < len(plugins) else ())


def rival_for(name: str, protocol: str, columns: Columns) -> Rival:
    if name == FILTER_BANK:
        return Rival((BANK_COLUMNS[protocol],), _as_it_is)
    if name in columns.functions:
        return Rival((name,), _as_it_is, swept=False)
    return RIVALS.get(name) or Rival(columns.of_features, partial(_learner, name))
