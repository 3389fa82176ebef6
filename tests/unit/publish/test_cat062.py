import pytest
from seastare.stages.publish.outputs.cat062 import Cat062Encoder
from seastare.stages.records.stream import Stream
from support import report


@pytest.mark.parametrize(
    ("time", "seconds"), [("23:59:59.999", 0), ("23:59:59.990", 86_399.9921875), ("00:00:01", 1)]
)
def test_the_time_of_day_wraps_at_midnight(time, seconds):
    stream = Stream(8, 1000, site=(44.0, -63.0))
    [block] = Cat062Encoder((1, 2))(report(1, utc=f"2027-01-01T{time}Z"), stream)
    after_source = block.index(bytes([1, 2]), 3) + 2
    assert int.from_bytes(block[after_source:][:3]) / 128 == seconds
