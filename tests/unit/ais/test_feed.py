import socket
import time
from datetime import UTC, datetime

import pytest
from seastare.pipeline.errors import InputError
from seastare.pipeline.wire import Message
from seastare.stages.ais import feed
from seastare.stages.ais.feed import AisFeed
from seastare.stages.ingest.live.sequencer import Sequencer
from seastare.stages.ingest.source import Source
from support import free_port, noise, wait_for

SENTENCE = "!AIVDM,1,1,,B,13aGua?P00PHfERNFruh0?vN289E,0*35"


def gathered(source, count):
    heard = []
    wait_for(lambda: heard.extend(source.take(time.time())) or len(heard) >= count)
    return heard


def test_datagrams_with_many_lines_or_none_or_half_of_one():
    port = free_port()
    source = AisFeed(f"udp://:{port}")
    with pytest.raises(InputError, match="in use"):
        AisFeed(f"udp://127.0.0.1:{port}")
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for text in (f"{SENTENCE}\r\n{SENTENCE}\r\n", SENTENCE, SENTENCE[:20], SENTENCE[20:]):
            sender.sendto(text.encode(), ("127.0.0.1", port))
        assert [heard.sentence for heard in gathered(source, 4)] == 4 * [SENTENCE]
        sender.sendto(f"{time.time() - 3600:.3f} {SENTENCE}".encode(), ("127.0.0.1", port))
        wait_for(lambda: list(source.take(time.time())) or "s behind" in source.why_silent())
    assert "3,600 s behind the radar's clock" in source.why_silent()
    source.close()


def test_a_server_that_comes_late_and_hangs_up(monkeypatch):
    monkeypatch.setattr(feed, "RECONNECT_S", 0.05)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        source = AisFeed(f"tcp://127.0.0.1:{server.getsockname()[1]}")
        assert "refused" in wait_for(lambda: source.trouble)
        server.listen()
        for _ in range(2):
            with server.accept()[0] as connection:
                connection.sendall(f"{SENTENCE}\n".encode())
            assert [heard.sentence for heard in gathered(source, 1)] == [SENTENCE]
        assert source.trouble is None
        source.close()


@pytest.mark.parametrize("start_time", [None, datetime(2024, 6, 1, tzinfo=UTC)])
def test_pulses_with_no_clock_of_their_own_are_timed_by_their_arrival(start_time):
    sequencer = Sequencer(Source("feed", live=True, needs_clock=True))
    body = {"header": {"prf_hz": 1000.0, "start_time": start_time}}
    before = datetime.now(UTC)
    [accepted] = sequencer.accept(Message("pulses", 0, body, {"samples": noise(10, 4)}))
    moment = accepted.header.moment(0)
    assert moment == start_time if start_time else before <= moment <= datetime.now(UTC)
