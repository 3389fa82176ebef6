"""A rock has a boat's profile, and a breakwater a ferry's. Only their stillness tells."""

from support import lines, scenario, seastare, write_scenario


def test_fixed_echoes_get_no_name_and_a_moored_buoy_keeps_its_own(tmp_path):
    targets = [
        {"kind": "rock", "cell": 60, "length_m": 8, "scr_db": 26},
        {"kind": "buoy", "cell": 260, "length_m": 2.5, "scr_db": 26},
        {"kind": "breakwater", "cell": 520, "length_m": 80, "scr_db": 30},
    ]
    table = scenario(9, 700, "calm", targets, cell_spacing_m=1.0)
    models = "--hrrp-model", "simulator", "--ship-model", "simulator"
    out = tmp_path / "out"
    seastare("replay", write_scenario(tmp_path / "s.toml", table), "--out", out, *models)
    cells = {line["track"]: line["cell"] for line in lines(out, "tracks")}
    last = {(line["track"], line["classifier"]): line for line in lines(out, "classifications")}
    found = {
        (
            min(targets, key=lambda target: abs(target["cell"] - cells[track]))["kind"],
            line["label"],
            line["doubt"],
        )
        for (track, _), line in last.items()
    }
    assert found == {
        ("rock", "unknown", "fixed echo"),
        ("breakwater", "unknown", "fixed echo"),
        ("buoy", "buoy", None),
    }
