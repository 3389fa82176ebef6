import json

import pytest
from msgspec.structs import replace
from seastare.stages.simulator.scenario import Birds, Target
from seastare.tools.qualify import __main__ as command
from seastare.tools.qualify.bounds import Bound, Figure, Reading, Row, Simulated, failures
from seastare.tools.qualify.rows import BURSTY, GRID_SCRS_DB, ROWS, radar
from seastare.tools.qualify.table import chosen_rows, qualify

SHORT = replace(BURSTY, seconds=36, radar=radar(cells=24), target=(Target("boat", 6, 10, -3),))


def test_a_bound_fails_what_is_outside_it_or_was_not_measured():
    readings = [Reading(Figure.PD, 0.5, "a"), Reading(Figure.PD, 0.2, "b")]
    assert not failures((Bound(Figure.PD, 0.2, 0.5), Bound(Figure.PD, 0.4, of="a")), readings)
    assert failures((Bound(Figure.PD, 0.3, 0.4),), readings) == [
        "a: Pd is 0.5, over 0.4",
        "b: Pd is 0.2, under 0.3",
    ]
    for missing in (Bound(Figure.PD, of="c"), Bound(Figure.HELD)):
        assert "could not be measured" in failures((missing,), readings)[0]


def test_rows_are_chosen_by_name_or_group_and_bring_their_references():
    assert len({row.name for row in ROWS}) == len(chosen_rows(ROWS, []))
    chosen = [row.name for row in chosen_rows(ROWS, ["swath", "prf/5khz"])]
    assert chosen == ["prf/1khz", "prf/5khz", "swath/falloff", "swath/stc"]
    assert command.main(["no-such-row"]) == 2


def test_a_strong_boat_is_followed_and_rows_that_share_seeds_agree():
    case = Simulated(replace(SHORT, birds=(Birds(2, scr_db=(-60, -60)),)), names=("boat",))
    bounds = (
        Bound(Figure.PD, at_least=0.9),
        Bound(Figure.PD_OVER_RIVAL, -0.1, 0.1),
        Bound(Figure.HELD, at_least=0.9),
        Bound(Figure.MOST_TRACKS, 1, 1),
        Bound(Figure.SPEED_ERROR, at_most=0.3),
        Bound(Figure.RANGE_ERROR, at_most=1),
        Bound(Figure.BIRDS_REJECTED, at_least=1),
    )
    rows = [Row("a/a", case, bounds), Row("a/b", case, (Bound(Figure.PD_CHANGE, 0, 0),), "a/a")]
    first, second = qualify(rows, seed=1, jobs=1)
    assert first.failures == second.failures == []
    assert first.outcome.pfa == second.outcome.pfa


@pytest.mark.parametrize(("least_pd", "code", "jobs"), [(0, 0, 1), (0.9, 1, 2)])
def test_the_command_reports_and_exits_1_if_a_row_fails(
    monkeypatch, capsys, tmp_path, least_pd, code, jobs
):
    boats = tuple(Target("boat", 4 + 9 * n, scr_db, -2) for n, scr_db in enumerate(GRID_SCRS_DB))
    scenario = replace(
        SHORT, radar=radar(cells=70), target=boats, sea=(replace(BURSTY.sea[0], cnr_db=0),)
    )
    case = Simulated(scenario, names=tuple(map(str, GRID_SCRS_DB)))
    rows = [
        Row("grid/-2mps", case, (Bound(Figure.PD, least_pd),)),
        *chosen_rows(ROWS, ["measured"]),
    ]
    monkeypatch.setattr(command, "ROWS", rows)
    monkeypatch.delenv("SEASTARE_DATA", raising=False)
    assert command.main(["--seed", "1", "--jobs", str(jobs), "--out", str(tmp_path)]) == code
    assert "measured/score: SEASTARE_DATA does not name" in capsys.readouterr().out
    assert bool(json.loads((tmp_path / "qualify.json").read_text())[0]["failures"]) == bool(code)
    assert (tmp_path / "qualify-grid.png").stat().st_size
    assert command.main(["measured", "--jobs", "1", "--out", str(tmp_path)]) == 0
    (tmp_path / "qualify.json").write_text("my notes")
    assert command.main(["measured", "--out", str(tmp_path)]) == 2
