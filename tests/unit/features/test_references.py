"""The choice of references, against a plain statement of the rule that shares no code with it."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from seastare.stages.features.kernels.references import CENSORED, CLEAN, DEAD, choose_references
from seastare.stages.features.layout import Layout


def nearest(cell, fit, guard, wanted, least):
    """Outside the guard, nearest first; then inside it, farthest first, only to reach `least`."""
    outside = sorted((c for c in fit if abs(c - cell) > guard), key=lambda c: (abs(c - cell), c))
    inside = sorted(
        (c for c in fit if 0 < abs(c - cell) <= guard), key=lambda c: (-abs(c - cell), c)
    )
    return outside[:wanted] + inside[: max(least - len(outside), 0)]


def expected_references(cell, grade, amplitude, layout, wanted, least, censor, by_steps):
    low, high = max(cell - layout.reach, 0), min(cell + layout.reach, len(grade) - 1)
    alive = [c for c in range(low, high + 1) if grade[c] != DEAD]
    probes = amplitude[[low + (high - low) * eighth // 8 for eighth in range(9)]]
    probes = np.sort(probes[probes > 0])
    ceiling = 4 * probes[len(probes) // 2] if len(probes) else np.inf
    clean = [c for c in alive if grade[c] == CLEAN and amplitude[c] <= ceiling]
    chosen = nearest(cell, clean, layout.guard, wanted, least) if censor else []
    if censor and by_steps and len(chosen) < least:
        quiet = [c for c in alive if amplitude[c] <= ceiling]
        chosen = nearest(cell, quiet, layout.guard, wanted, least)
    return chosen if len(chosen) >= least else nearest(cell, alive, layout.guard, wanted, least)


@given(
    st.integers(0, 1 << 30), st.integers(8, 70), st.integers(4, 16), st.booleans(), st.booleans()
)
def test_references_follow_the_rule(seed, cells, wanted, censor, by_steps):
    rng = np.random.default_rng(seed)
    grade = rng.choice([DEAD, CENSORED, CLEAN], cells, p=rng.dirichlet([1, 2, 3])).astype(np.int8)
    amplitude = rng.lognormal(0, 1.2, cells) * (grade != DEAD)
    layout = Layout(guard=int(rng.integers(2, 4)), reach=int(rng.integers(8, 33)), group=0)
    table = choose_references(
        np.arange(cells), grade, amplitude, layout, wanted, 4, censor, by_steps
    )
    for cell, row in enumerate(table):
        expected = expected_references(cell, grade, amplitude, layout, wanted, 4, censor, by_steps)
        assert row.tolist() == expected + [-1] * (wanted - len(expected))


def test_a_cell_with_few_neighbours_takes_its_own_past():
    layout, grade = Layout(guard=0, reach=16, group=16), np.full(32, CLEAN, np.int8)
    grade[[2, 17]] = DEAD
    table = choose_references(np.array([0, 16]), grade, np.ones(32), layout, 4, 4, True, True)
    assert table.tolist() == [[1, 3, 4, 5], [18, 19, 20, 21]]
