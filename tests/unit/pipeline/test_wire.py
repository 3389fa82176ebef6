import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from seastare.pipeline.wire import MalformedError, Message, decode, encode

any_array = arrays.arrays(
    st.sampled_from(["<c8", "<f4", "<i8", "|u1", "|b1"]),
    arrays.array_shapes(min_side=0, max_side=5),
)
bodies = st.dictionaries(st.text(), st.none() | st.text() | st.integers(-(2**63), 2**63 - 1))


def sent(message):
    return [
        bytes(frame) if isinstance(frame, bytes) else frame.tobytes() for frame in encode(message)
    ]


@given(st.text(), st.integers(0, 2**53), bodies, st.dictionaries(st.text(), any_array, max_size=3))
def test_round_trip(topic, pulse, body, named):
    back = decode(sent(Message(topic, pulse, body, named, "id")))
    assert (back.topic, back.pulse, back.body, back.stream) == (topic, pulse, body, "id")
    assert list(back.arrays) == list(named)
    for name, array in named.items():
        np.testing.assert_array_equal(back.arrays[name], array, strict=True)


def test_the_header_is_plain_msgpack_and_arrays_are_not_copied():
    samples = np.ones((4, 3), np.complex64)
    topic, header, payload = encode(Message("pulses", 7, {"a": 1}, {"samples": samples}, "id"))
    assert topic == b"pulses" and payload is samples
    assert msgpack.unpackb(header) == {
        "version": 1,
        "stream": "id",
        "pulse": 7,
        "body": {"a": 1},
        "arrays": [{"name": "samples", "dtype": "<c8", "shape": [4, 3]}],
    }


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"pulse": -1},
        {"arrays": []},
        {"arrays": [{"name": "a", "dtype": "<c8", "shape": [1000, 1000]}]},
        {"arrays": [{"name": "a", "dtype": "|O", "shape": [1]}]},
        {"arrays": [{"name": "a", "dtype": "<c8", "shape": [-1]}]},
    ],
)
def test_a_header_that_lies_is_refused(change):
    header = {"version": 1, "stream": "", "pulse": 0}
    header["arrays"] = [{"name": "a", "dtype": "<c8", "shape": [1]}]
    assert decode([b"t", msgpack.packb(header), bytes(8)]).arrays["a"].shape == (1,)
    with pytest.raises(MalformedError):
        decode([b"t", msgpack.packb(header | change), bytes(8)])


def test_damage_raises_nothing_else():
    rng, refused = np.random.default_rng(0), 0
    whole = sent(
        Message("pulses", 7, {"header": {"prf_hz": 1e3}}, {"samples": np.ones((2, 2), "c8")})
    )
    for _ in range(5000):
        frames = [bytearray(frame) for frame in whole[: rng.integers(0, 8)]]
        for frame in frames[:2]:
            frame[rng.integers(len(frame))] = rng.integers(256)
        try:
            decode(frames)
        except MalformedError:
            refused += 1
    assert refused > 2500
