import math

import pytest
from ais_scenes import HOSTILE_NAME, sentences
from hypothesis import given
from hypothesis import strategies as st
from seastare.stages.ais.decoding import Decoder, Hull, vessel_type_of
from seastare.stages.ais.lines import Heard, checksum, parse_line

PLACE = {"mmsi": 244000001, "lat": 53.2, "lon": -5.4}
STATIC = sentences(type=5, mmsi=7, shipname=HOSTILE_NAME, ship_type=84, to_bow=150, to_stern=30)


def decoded(texts):
    decoder = Decoder()
    reports = [decoder.decode(Heard(0.0, 0.0, text)) for text in texts]
    decoder.give_up_parts(math.inf)
    return [each for each in reports if each], decoder.bad


def sealed(body):
    return f"!{body}*{checksum(body):02X}"


@pytest.mark.parametrize(("kind", "station"), [(1, "a"), (2, "a"), (3, "a"), (18, "b"), (19, "b")])
def test_a_position(kind, station):
    [report], bad = decoded(
        sentences(type=kind, **PLACE, speed=10, course=45, heading=44, second=9)
    )
    expected = (53.2, -5.4, pytest.approx(5.144, abs=1e-3), 45, 44, 9, f"class_{station}")
    assert (report.mmsi, report.position, bad) == (244000001, expected, 0)


def test_what_is_not_available_is_none_and_not_bad():
    missing = {"speed": 102.3, "course": 360, "heading": 511, "second": 60}
    texts = sentences(type=1, **PLACE, **missing) + sentences(type=1, mmsi=1, lat=91, lon=181)
    (placed, unplaced), bad = decoded(texts)
    assert (placed.position[2:6], unplaced.position, bad) == ((None,) * 4, None, 0)


def test_static_data_in_two_parts_with_another_sentence_between():
    reports, bad = decoded([STATIC[0], *sentences(type=1, **PLACE), STATIC[1]])
    assert (reports[1].particulars, bad) == ((HOSTILE_NAME, "tanker", Hull(150, 30, 0, 0)), 0)


def test_class_b_static_data_comes_in_two_messages():
    name = sentences(type=24, mmsi=7, partno=0, shipname="ROAN")
    rest = sentences(type=24, mmsi=7, partno=1, ship_type=36, to_bow=5, to_stern=4)
    (first, second), _ = decoded(name + rest)
    assert first.particulars.updated(second.particulars) == ("ROAN", "sailing", (5, 4, 0, 0))


def test_aids_and_the_own_ship():
    texts = sentences(type=21, **PLACE, name="NORTH CARDINAL")
    texts += sentences(type=21, **PLACE, virtual_aid=True) + sentences("VDO", type=18, **PLACE)
    reports, _ = decoded(texts)
    assert [each.position.station for each in reports] == ["aid", "virtual", "own"]
    assert reports[0].particulars[:2] == ("NORTH CARDINAL", "aid_to_navigation")


@pytest.mark.parametrize(
    "text",
    [
        sentences(type=1, **PLACE)[0].replace(",A,", ",B,"),
        sealed("AIVDM,1,1,,A,13aGua?P00PHfE,0"),
        sealed("AIVDM,1,1,,A,13aGua?P00PHfERNFruh0?vN289~,0"),
        sealed("AIVDM,1,1,,A,w3aGua?P00PHfERNFruh0?vN289E,0"),
        sealed("AIVDM,1,2,,A,13aGua?P00PHfERNFruh0?vN289E,0"),
        sentences(type=1, mmsi=1, lat=95, lon=0)[0],
        *STATIC,
        "",
    ],
)
def test_a_bad_sentence_is_counted_and_spoils_no_other(text):
    reports, bad = decoded([text, *sentences(type=1, **PLACE)])
    assert (len(reports), bad) == (1, 1)


@given(st.text([chr(code) for code in (*range(48, 88), *range(96, 120))], min_size=1, max_size=80))
def test_any_payload_gives_a_report_or_is_bad(payload):
    for first in "135BCEH":
        reports, bad = decoded([sealed(f"AIVDM,1,1,,A,{first}{payload},0")])
        assert len(reports) + bad == 1


@given(st.text(max_size=60), st.integers(0, 46))
def test_a_damaged_line_is_logged_as_what_it_was(noise, place):
    whole = sentences(type=1, **PLACE)[0]
    for sentence in parse_line(whole[:place] + noise + whole[place:], 1.7e9).sentences:
        again = parse_line(Heard(1.7e9 + 2, 1.7e9 + 0.25, sentence).as_line(), 0)
        assert (again.stamp.unix_s, again.taken_s) == (1.7e9 + 0.25, 1.7e9 + 2)
        assert decoded(again.sentences) == decoded([sentence])


def test_every_type_is_a_plain_word():
    words = {vessel_type_of(code) for code in range(256)}
    assert all(word.replace("_", "").isalpha() for word in words - {None})
    assert [vessel_type_of(code) for code in (0, 30, 52, 69, 71)] == [
        None,
        "fishing",
        "tug",
        "passenger",
        "cargo",
    ]
