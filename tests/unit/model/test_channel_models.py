"""The detector for several channels, in this process."""

import numpy as np
import pytest
from seastare.pipeline.errors import InputError
from seastare.stages.ingest.readers.simulated import simulated_recording
from seastare.stages.model.channels.lead import CHANNEL_NAMES
from seastare.stages.records.feature_words import FEATURE_WORDS
from seastare.stages.records.stream import POLS
from seastare.stages.simulator.scenario import make_scenario
from seastare.tools import api
from support import confirmed, floater, noise, scenario, simulated

CROSS_ONLY = floater(9, -8, scattering_db=[-60, 0, -60])


@pytest.fixture(scope="module")
def samples():
    return simulated(12, 20, "bursty", [CROSS_ONLY], channels=POLS).read()


def detect(samples, **options):
    return api.detect(api.from_array(samples, 1000, channels=POLS, **options), frozen=True)


def test_a_target_that_only_the_cross_channels_see_is_found(samples):
    together, alone = detect(samples), detect(samples, pol="hh")
    assert (together.score > together.cell_threshold)[:, 9].mean() > 0.5
    assert (alone.score > alone.cell_threshold)[:, 9].mean() < 0.1
    assert set(CHANNEL_NAMES) <= set(together.model.names) & set(FEATURE_WORDS)


def test_copies_and_channels_that_die_leave_the_one_channels_scores(samples):
    spoilt = samples.copy()
    spoilt[..., 1] = spoilt[..., 0]
    spoilt[4000:, :, 2], spoilt[4000:, :, 3] = 0, np.nan
    together, alone = detect(spoilt), detect(samples, pol="hh")
    late = together.pulse >= 4000
    assert np.allclose(together.score[late], alone.score[late], atol=1e-4)
    faults = {event.get("fault"): event["reason"] for event in together.events}
    assert "hv" in faults["dead_channel"]


def test_channels_of_noise_add_no_detections_and_are_reported(samples):
    spoilt = samples.copy()
    spoilt[..., :3] = np.stack([noise(len(samples), 20, seed) for seed in range(3)], 2)
    together, alone = detect(spoilt), detect(samples, pol="vv")
    assert np.isclose(together.score, alone.score, atol=1e-4).mean() > 0.97
    assert {event.get("fault") for event in together.events} - {None} == {"noise_channel"}


def test_a_model_takes_the_channels_that_it_was_trained_on(samples, tmp_path):
    recording = api.from_array(samples, 1000, channels=POLS)
    for pol, channels in (("hv,vv", ("hv", "vv")), ("hh", None)):
        model = api.train(recording.with_pol(pol), target_cells=[8, 9, 10])
        api.save_model(model, path := tmp_path / f"{pol}.json")
        used = api.detect(recording, model=str(path), frozen=True).model
        assert (used.id, used.channels) == (model.id, channels)
        with pytest.raises(InputError, match="the run has hh,hv,vh,vv"):
            api.detect(recording.with_pol("all"), model=str(path))


def test_one_cell_is_set_against_its_own_past(samples):
    scores = detect(samples[:, :1]).score
    assert np.isfinite(scores[10:]).all()


def test_channels_and_a_stepping_antenna_work_together():
    target = CROSS_ONLY | {"scr_db": 5, "bearing_deg": 100}
    table = scenario(16, 20, "bursty", [target], channels=["hh", "hv"])
    table["antenna"] = {"beamwidth_deg": 1.5, "bearings_deg": [100, 130], "dwell_s": 2}
    found = api.detect(simulated_recording(make_scenario(table)))
    [track] = confirmed(found.tracks).values()
    assert track[-1]["bearing_deg"] == pytest.approx(100, abs=1)
