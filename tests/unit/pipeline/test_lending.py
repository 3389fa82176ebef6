import numpy as np
import pytest
import zmq
from seastare.pipeline.lending import loans
from seastare.pipeline.lending.loans import IN_FLIGHT, Borrower, Lender
from seastare.pipeline.lending.pool import Address, Pool
from seastare.pipeline.links import Links
from seastare.pipeline.wire import MalformedError, Message

SHAPE = 64, 1024
BLOCK_BYTES = 8 * 64 * 1024


class Chain:
    """A lender and its borrower, with a pool for so many blocks."""

    def __init__(self, links, blocks=64):
        self.inbox = links.bind(zmq.PULL, "inproc://worker", 64)
        self.link = links.connect(zmq.PUSH, "inproc://worker", 64)
        self.pool = Pool(blocks * BLOCK_BYTES + 4096)
        self.lender, self.borrower = Lender(self.link, self.pool, 3), Borrower()
        self.lender.offer(Message("hello"))

    def send(self, value, shape=SHAPE):
        block = self.pool.holding(np.full(shape, value, np.complex64))
        self.lender.send(Message("pulses", value, {}, {"samples": block[:, 5:-5]}))

    def take(self):
        """The next message's samples, and whether they were lent."""
        message = self.inbox.receive(1)
        framed = bool(message.arrays)
        self.borrower.take(message)
        assert not message.body
        return message.arrays.get("samples"), not framed


@pytest.fixture
def links(monkeypatch):
    monkeypatch.setattr(Links, "_keys_for", lambda self, endpoint: None)
    with Links() as links:
        yield links


@pytest.mark.parametrize("blocks", [6, 64])
def test_no_place_is_used_again_while_a_view_of_it_is_held(links, blocks):
    chain, rng, held, lent = Chain(links, blocks), np.random.default_rng(blocks), {}, 0
    chain.take()
    for value in range(0, 300, 3):
        count = int(rng.integers(1, 4))
        for step in range(count):
            chain.send(value + step, (int(rng.integers(20, 100)), 1024))
        for step in range(count):
            samples, was_lent = chain.take()
            held[value + step] = samples[::2][:, ::7]
            lent += was_lent
        assert all((view == key).all() for key, view in held.items())
        held = {key: view for key, view in held.items() if rng.random() < 0.6}
    assert lent > (20 if blocks == 6 else 130)


def test_a_steady_stream_stays_in_a_few_places(links):
    chain, places = Chain(links), set()
    chain.take()
    for value in range(50):
        chain.send(value)
        samples, was_lent = chain.take()
        assert was_lent and not samples.flags.writeable
        places.add(samples.ctypes.data)
    assert len(places) <= 4


def test_a_borrower_that_cannot_reach_the_pool_gets_frames(links, monkeypatch):
    monkeypatch.setattr(Address, "mapped", lambda self: None)
    chain = Chain(links)
    chain.take()
    for value in range(2 * IN_FLIGHT):
        assert chain.lender.has_room
        chain.send(value)
        samples, was_lent = chain.take()
        assert not was_lent and (samples == value).all()


def test_another_file_at_the_address_is_not_mapped():
    pool, other = Pool(8192), Pool(8192)
    assert pool.address.mapped() is not None
    assert Address(pool.address.name, pool.address.pid, other.address.fd).mapped() is None


def test_lending_waits_for_a_borrower_and_goes_on_with_its_successor(links, monkeypatch):
    monkeypatch.setattr(loans, "STALLED_S", 600)
    chain = Chain(links, IN_FLIGHT + 2)
    chain.take()
    for value in range(IN_FLIGHT):
        chain.send(value)
        chain.inbox.receive(1)  # lost with the borrower
    assert not chain.lender.has_room
    monkeypatch.setattr(loans, "STALLED_S", 0)
    chain.borrower = Borrower()
    for value in range(20):
        chain.send(value)
        samples, was_lent = chain.take()
        assert was_lent == (value > 0) and (samples == value).all()


def test_a_loan_from_a_lender_that_has_gone_is_malformed(links):
    chain = Chain(links)
    chain.take()
    chain.send(1)
    chain.borrower, chain.pool, chain.lender = Borrower(), None, None
    with pytest.raises(MalformedError, match="has gone"):
        chain.take()
