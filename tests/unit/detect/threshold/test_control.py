"""The whole threshold control of one beam, on made-up scores."""

import numpy as np
import pytest
from seastare.stages.detect.place import Place
from seastare.stages.detect.settings import DetectorSettings
from seastare.stages.features.extractor import Features
from seastare.stages.model.pretrained import general_model
from seastare.stages.records.status import Status
from seastare.stages.records.stream import Stream
from seastare.stages.records.window import Window

CELLS, STEPS_A_SECOND = 128, 4
STREAM = Stream(CELLS, 1000.0, cell_spacing_m=15.0)


class Watch:
    """Clutter scores are exponential above a floor, which is relative to the neutral score."""

    def __init__(self, pfa=1e-2, **settings):
        settings = DetectorSettings(hop=250, **settings).for_stream(STREAM)
        self.model = general_model(settings, STREAM.prf_hz)
        self.place = Place(settings, STREAM, self.model, pfa)
        self.beam = self.place.sector
        self.rng = np.random.default_rng(0)
        self.triggers, self.admitted = [], []

    def run(self, seconds, floor=-4.0, strong=(), masked=()):
        """Returns the alarms (steps, cells). A `strong` cell has the least score that it can."""
        names, alarms = self.model.features.names, []
        for _ in range(round(seconds * STEPS_A_SECOND)):
            values = np.zeros((CELLS, len(names)), np.float32)
            values[list(strong), names.index("slow_weakest_power")] = 6
            echo = np.ones((CELLS, 3), np.float32) * np.float32([1, 20, 1])
            scores = floor + self.rng.exponential(size=CELLS)
            scores[list(strong)] = 5
            usable = ~np.isin(np.arange(CELLS), masked)
            scores = (scores + self.model.neutral).astype(np.float32)
            decision = self.beam.decide(Features(values, echo), scores, usable)
            np.testing.assert_array_equal(decision.alarms, usable & (scores > decision.thresholds))
            _, admitted, change = self.place.step(Window(250 * self.place.steps, 512), decision)
            alarms.append(decision.alarms)
            self.admitted += [admitted.clutter] if admitted else []
            self.triggers += [change.trigger] if change else []
        return np.array(alarms)

    @property
    def status(self):
        return self.place.add_to(Status())


def test_a_cold_start_on_a_far_worse_sea_holds_the_rate_before_any_quarantine_has_ended():
    watch = Watch()
    watch.run(2, floor=3)
    assert watch.run(5, floor=3).mean() < 2e-2 and watch.status.provisional


def test_a_worse_sea_holds_the_rate_before_the_change_is_found():
    watch = Watch()
    watch.run(40)
    before = watch.status.threshold
    watch.run(1, floor=-2.5)
    assert watch.run(4, floor=-2.5).mean() < 2e-2 and not watch.triggers
    assert watch.status.threshold - before == pytest.approx(1.5, abs=0.4)
    watch.run(1)
    assert watch.status.threshold == pytest.approx(before, abs=0.2)


def test_a_strong_echo_is_reported_and_never_counted_though_the_sea_outscores_it():
    watch = Watch()
    watch.run(30, strong=[40])
    assert watch.run(60, floor=12, strong=[40])[:, 40].all()
    assert watch.triggers and watch.status.threshold > watch.model.neutral + 12
    assert not np.array(watch.admitted)[:, 38:43].any()


def test_a_strong_burst_is_clutter():
    watch = Watch()
    watch.run(20, floor=6)
    assert not watch.run(0.75, floor=6, strong=[40])[:, 40].any()
    watch.run(10, floor=6)
    assert watch.admitted[20 * STEPS_A_SECOND][40]


def test_a_frozen_run_keeps_the_models_one_threshold():
    watch = Watch(frozen=True)
    watch.run(20, floor=np.linspace(3, -6, CELLS))
    levels = {level for zone in watch.status.range_zones for level in zone.thresholds.values()}
    assert levels == {watch.status.threshold}
    assert watch.status.threshold == pytest.approx(watch.model.threshold(1e-2), abs=1e-3)


def test_the_status_gives_each_zones_rate_and_what_was_left_out():
    watch = Watch()
    alarms = watch.run(108, floor=np.linspace(-3, -7, CELLS), masked=range(8))[:400]
    status = watch.status
    assert status.measured_span_s == 100
    assert status.left_out_share == pytest.approx(1 - np.mean(watch.admitted), abs=1e-4)
    assert status.range_zones[0].left_out_share >= 0.5
    for zone in status.range_zones:
        cells = slice(zone.first_cell, zone.last_cell + 1)
        assert zone.measured_pfa == alarms[:, cells][np.array(watch.admitted)[:, cells]].mean()
        assert 0.5e-2 < zone.measured_pfa < 2e-2


def test_the_measured_rate_is_set_against_the_rate_of_its_own_time():
    watch = Watch()
    watch.run(30)
    watch.beam.set_pfa(5e-2)
    watch.run(8)
    assert (watch.status.pfa, watch.status.measured_set_pfa) == (5e-2, 1e-2)
    watch.run(30)
    assert watch.status.measured_set_pfa == pytest.approx(3e-2, rel=0.02)
    assert watch.status.measured_pfa == pytest.approx(3e-2, rel=0.2) and not watch.triggers
    assert (watch.status.recent_span_s, watch.status.recent_set_pfa) == (30, 5e-2)
    assert watch.status.recent_pfa == pytest.approx(5e-2, rel=0.2)


def test_a_new_sea_raises_the_confirmation_level_within_a_second_and_a_target_does_not():
    watch = Watch()
    watch.run(30)
    watch.run(1, floor=np.where(np.arange(CELLS) // 3 == 9, 1, -4))
    assert watch.beam.control.crowding.margin == 0
    watch.run(1, floor=np.where(np.arange(CELLS) % 3, -4, 0))
    assert watch.beam.control.crowding.margin > 4 and not watch.triggers
