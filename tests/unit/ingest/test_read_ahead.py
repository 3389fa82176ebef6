import numpy as np
import pytest
from seastare.pipeline.errors import InputError
from seastare.stages.ingest.read_ahead import read_ahead
from seastare.stages.records.stream import Block


def blocks_then_an_error(count):
    for index in range(count):
        yield Block(4 * index, np.full((4, 8), index, np.complex64))
    raise InputError("it ends early")


def doubled(block):
    return Block(block.pulse, 2 * block.samples)


@pytest.mark.parametrize("threads", [0, 1, 3])
def test_every_block_comes_in_order_before_an_error(threads):
    pairs = read_ahead(blocks_then_an_error(40), doubled, threads)
    for index in range(40):
        block, copy = next(pairs)
        assert block.pulse == copy.pulse == 4 * index and (copy.samples == 2 * index).all()
    with pytest.raises(InputError, match="ends early"):
        next(pairs)


@pytest.mark.parametrize("threads", [0, 3])
def test_it_ends_with_the_recording(threads):
    block = Block(0, np.zeros((1, 1), np.complex64))
    assert len(list(read_ahead(iter([block] * 2), doubled, threads))) == 2
