import re
import tomllib

import msgspec
import pytest
from seastare.pipeline.config import preset_names
from seastare.pipeline.errors import InputError
from seastare.stages.assembly.settings import PRESETS, Settings, load_settings
from seastare.stages.records.stream import Stream
from seastare.stages.simulator.scenario import SCENARIOS, load_scenario, make_scenario
from seastare.stages.track.settings import masked_cells


def test_the_default_preset_shows_every_default():
    assert load_settings("default") == Settings()
    shown = tomllib.loads((PRESETS / "default.toml").read_text())
    for section, values in msgspec.to_builtins(Settings()).items():
        if isinstance(values, dict):
            assert set(shown[section]) == {key for key in values if values[key] is not None}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("pfaa = 0.1", "pfaa"),
        ("[features]\nwindw = 256", "windw"),
        ("[features]\nwindow = 64", "features.window"),
        ("pfa = 'low'", "pfa"),
        ("pfa = nan", "pfa"),
        ("features = 3", "features"),
        ("pfa = ", "line 1|end of document"),
    ],
)
def test_a_bad_config_is_refused_by_name(tmp_path, text, named):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml.*({named})"):
        load_settings(tmp_path / "mine.toml")


def test_options_beat_the_file_and_a_model_is_found_beside_it(tmp_path):
    text = '\ufeffpfa = 0.01\r\nmodel = "m.json"\r\n[features]\r\nwindow = 256\r\npoints = 2\r\n'
    (tmp_path / "mine.toml").write_text(text)
    settings = load_settings(tmp_path / "mine.toml", pfa=None, features={"window": 1024})
    assert (settings.pfa, settings.features.window, settings.features.points) == (0.01, 1024, 2)
    assert (settings.hop_pulses, settings.model) == (512, str(tmp_path / "m.json"))


@pytest.mark.parametrize("name", preset_names(SCENARIOS))
def test_bundled_scenarios_load(name):
    assert load_scenario(name).pulses > 0


@pytest.mark.parametrize(
    ("table", "named"),
    [
        ({"sea": [{"state": "stormy"}]}, "stormy"),
        ({"sea": [{"wind": 3}]}, "wind"),
        ({"sea": [{}, {}]}, "start_s"),
        ({"target": [{"kind": "floater", "cell": 99}]}, "cell 99"),
    ],
)
def test_a_bad_scenario_is_refused_by_name(table, named):
    with pytest.raises(InputError, match=re.escape(named)):
        make_scenario(table)


def test_masks_cover_the_cells_that_they_touch():
    track = load_settings(track={"mask_m": [(1028, 1046)], "mask_cells": [(7, 7)]}).track
    masked = masked_cells(track, Stream(10, 1000, first_range_m=1000, cell_spacing_m=15))
    assert masked.nonzero()[0].tolist() == [2, 3, 7]
    with pytest.raises(InputError, match="--first-range-m"):
        masked_cells(track, Stream(10, 1000))
