"""A vessel's name stays text in what other equipment is sent."""

import re

import pynmea2
from ais_scenes import HOSTILE_NAME
from asterix.base import Bits, RawDatablock
from hypothesis import example, given
from hypothesis import strategies as st
from seastare.stages.publish.outputs.cat062 import Cat062Encoder, category
from seastare.stages.publish.outputs.nmea import NmeaEncoder
from seastare.stages.publish.settings import OutputSettings
from seastare.stages.records.stream import Stream
from support import report

STREAM = Stream(8, 1000, site=(44.0, -63.0))
UTC = "2027-01-01T12:00:00.000Z"


def names_in_nmea(**identity):
    encode, names = NmeaEncoder(OutputSettings(sentences=("TTM", "TLL"))), []
    for sentence, place in zip(
        encode(report(7, utc=UTC, **identity), STREAM), (10, 5), strict=True
    ):
        assert len(sentence) <= 82 and not set(sentence[1:-5].decode()) & set("$*!\\")
        fields = pynmea2.parse(sentence.decode(), check=True).data
        assert len(fields) == (15 if place == 10 else 9)
        names.append(re.sub(r"\^(..)", lambda code: chr(int(code[1], 16)), fields[place]))
    return names


@given(st.text([chr(code) for code in range(32, 96)], min_size=1, max_size=34))
@example(HOSTILE_NAME)
def test_any_name_fits_its_nmea_field(name):
    for sent in names_in_nmea(ais="matched", mmsi=1, name=name):
        assert name.startswith(sent) and len(sent) >= min(len(name), 6)


def test_nmea_falls_back_on_the_mmsi_and_tells_of_no_ais():
    assert names_in_nmea(ais="matched", mmsi=2442002) == 2 * ["002442002"]
    assert names_in_nmea(ais="unmatched") == 2 * ["S7 NO AIS"]
    assert names_in_nmea() == 2 * ["S7"]


def test_asterix_has_the_letters_of_the_name():
    track = report(1, utc=UTC, ais="matched", mmsi=1, name='<M/V> "ROAN",2')
    [data] = Cat062Encoder((1, 2))(track, STREAM)
    [block] = RawDatablock.parse(Bits.from_bytes(data))
    [record] = category().cv_uap.parse(block.get_raw_records())
    assert (
        record.get_item("245").variation.get_item("CHR").variation.content.as_string() == "M V ROAN"
    )
