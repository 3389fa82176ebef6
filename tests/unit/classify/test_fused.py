"""A track's one answer."""

import numpy as np
import pytest
from seastare.stages.classify.fused.evidence import Opinion, weigh
from seastare.stages.classify.fused.motion import motion_of
from seastare.stages.classify.fused.tracks import FusedClassifier
from seastare.stages.classify.hrrp.aspects import ASPECTS_DEG
from seastare.stages.publish.picture import Picture
from seastare.stages.records.results import Classification
from seastare.stages.records.stream import Stream
from seastare.tools.monitor.past.words import answer_words
from support import report

CLASSES = ("buoy", "small boat", "ferry", "cargo ship")
UNDER_WAY = report(1, speed_mps=4.0, doppler_hz=250.0)


def opinion(classifier, *probability, classes=CLASSES, familiar=True, on="simulator", costs=None):
    line = Classification(1, 0.0, classifier, classes[np.argmax(probability)], 0.5, 2, on)
    return Opinion(line, classes, np.array(probability), familiar, costs)


def test_agreement_adds_confidence_but_less_than_if_independent():
    both = [opinion(name, 0, 0, 0.8, 0.2) for name in ("hrrp", "ship")]
    found = weigh(both, UNDER_WAY, False)
    assert found.label == "ferry" and 0.8 < found.confidence < 0.64 / 0.68
    assert found.basis == ("hrrp", "ship", "motion")


def test_an_isar_image_outweighs_the_profiles_of_the_same_cells():
    profiles, image = opinion("hrrp", 0, 0, 0.8, 0.2), opinion("ship", 0, 0, 0.25, 0.75)
    assert weigh([profiles, image], UNDER_WAY, False).label == "ferry"
    assert weigh([profiles, image._replace(is_isar=True)], UNDER_WAY, False).label == "cargo ship"


def test_a_buoy_is_not_under_way():
    torn = [opinion("hrrp", 0.6, 0.4, 0, 0)]
    assert weigh(torn, UNDER_WAY, False).label == "small boat"
    assert weigh(torn, report(1, speed_mps=0.1), False).confidence > 0.8
    crossing = report(1, course_deg=0.0, ground_speed_mps=5.0, ground_speed_sd_mps=0.5)
    assert weigh(torn, crossing, False).label == "small boat"


@pytest.mark.parametrize(
    ("more", "least_deg", "most_deg"),
    [
        ({"speed_mps": -9.0}, 0, 40),
        ({"speed_mps": None}, 44, 46),
        ({"course_deg": 5.0, "ground_speed_mps": 5.0}, 75, 90),
        ({"course_deg": 265.0, "ground_speed_mps": 5.0}, 0, 15),
        ({"course_deg": 90.0, "ground_speed_mps": 1.0, "ground_speed_sd_mps": 2.0}, 45, 65),
    ],
)
def test_the_motion_tells_the_aspect(more, least_deg, most_deg):
    belief = motion_of(report(1, **more)).belief
    assert belief.sum() == pytest.approx(1) and least_deg < belief @ ASPECTS_DEG < most_deg


@pytest.mark.parametrize(
    ("vessel_type", "label"),
    [
        ("tanker", "cargo ship"),
        ("passenger", "ferry"),
        ("port_tender", "port tender"),
        ("other", "unknown"),
        (None, "unknown"),
    ],
)
def test_ais_settles_what_the_radar_cannot(vessel_type, label):
    stated = report(1, speed_mps=4.0, vessel_type=vessel_type)
    assert weigh([opinion("hrrp", 0, 0.2, 0.4, 0.4)], stated, False).label == label


def test_a_clear_look_outweighs_ais_and_a_ship_at_a_berth_keeps_its_name():
    stated, boat = report(1, vessel_type="cargo"), [opinion("hrrp", 0, 0.999, 0, 0.001)]
    assert weigh(boat, stated, False).label == "small boat"
    assert weigh(boat, stated, True).label == "cargo ship"


def test_a_sites_own_classes_lead_and_its_costs_decide():
    own = opinion("ship", 0.7, 0.15, 0.15, classes=("Tug", "Ferry", "Cargo_Ship"), on="recordings")
    found = weigh([opinion("hrrp", 0, 0, 0.1, 0.9), own], UNDER_WAY, False)
    assert (found.label, found.confidence) == ("Tug", pytest.approx(0.7))
    costly = opinion("hrrp", 0.7, 0.3, classes=("a", "b"), costs=((0, 1), (9, 0)))
    assert weigh([costly], UNDER_WAY, False)[:2] == ("b", pytest.approx(0.3))


def test_each_doubt_is_named():
    sure, odd = opinion("hrrp", 0, 0, 1, 0), opinion("ship", 0, 0, 1, 0, familiar=False)
    assert weigh([sure, odd], UNDER_WAY, False).doubt == "unfamiliar"
    assert weigh([sure], report(1, bird=True), False).doubt == "bird"
    assert weigh([opinion("hrrp", 0, 0.3, 0.4, 0.3)], UNDER_WAY, False).doubt == "ambiguous"


def answers_to(dopplers_hz, **more):
    fused, lines = FusedClassifier(Stream(64, 1000.0, 9.39)), []
    for second, doppler_hz in enumerate(dopplers_hz):
        fused.follow([report(1, second, doppler_hz=doppler_hz, **more)])
        lines += fused.take([opinion("hrrp", 0.1, 0.9, 0, 0)])
    return lines


def test_a_fixed_echo_has_no_name_before_it_is_flagged_or_when_a_wave_breaks():
    lines = answers_to([0.1, -0.2, 0, 0.1, 30, 0.3])
    assert {(line.label, line.doubt) for line in lines} == {("unknown", "fixed echo")}
    assert answers_to([4, -3, 0.2, 5])[-1].label == "small boat"
    crossing = answers_to([0, 0, 0], course_deg=0.0, ground_speed_mps=5.0)
    assert crossing[-1].label == "small boat"


def test_an_operator_sees_the_one_answer_or_else_the_separate_ones():
    picture, (own, fused) = Picture(), answers_to([9])
    picture.add_tracks([UNDER_WAY])
    picture.add_classifications([own])
    assert picture.answers(1) == [own]
    picture.add_classifications([fused])
    assert picture.answers(1) == [fused]
    assert "(by range profile, motion, simulator-trained)" in answer_words(fused)
