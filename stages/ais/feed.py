"""AIS from a receiver on the network. A thread does the waiting, so the run never has to."""

import heapq
import math
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from itertools import count

from ...pipeline.addresses import host_and_port
from ...pipeline.errors import InputError, describe
from .lines import MAX_LINE_CHARACTERS, SENTENCE, Heard, parse_line

# Both AIS channels together carry 75 messages a second. Reading slows down past this many lines.
MAX_LINES_PER_S = 2000
# So many lines may wait for the pulses. Older ones are dropped.
MAX_WAITING = 50_000
# A sentence that is stamped further than this from the radar's clock is not used.
MAX_CLOCK_GAP_S = 600.0
RECONNECT_S = 1.0
# A connection may die without a word, so one that has been silent this long is made anew.
IDLE_S = 60.0


def address_of(url: str) -> tuple[str, tuple[str, int]]:
    scheme, _, address = url.partition("://")
    if scheme.lower() not in ("udp", "tcp"):
        raise InputError(f"--ais {url} is not like udp://127.0.0.1:10110 or tcp://HOST:PORT")
    return scheme.lower(), host_and_port(address)


class AisFeed:
    """`udp://host:port` listens there, and `tcp://host:port` connects, again and again.

    `trouble` says why there is no connection, while there is none.
    """

    def __init__(self, url: str) -> None:
        self._url = url
        scheme, self._address = address_of(url)
        self.trouble: str | None = None
        self._arrived: deque[tuple[float, str]] = deque(maxlen=MAX_WAITING)
        self._timed: list[tuple[float, int, Heard]] = []
        self._numbers = count()
        self._clock_ahead_s = 0.0
        self._taken_s = -math.inf
        self._clock_gap_s: float | None = None
        self._closed = threading.Event()
        self._listener = self._bind() if scheme == "udp" else None
        threading.Thread(target=self._listen if self._listener else self._call, daemon=True).start()

    def set_clock(self, radar_s: float, host_s: float) -> None:
        """The radar's clock read `radar_s` when this machine's read `host_s`."""
        self._clock_ahead_s = radar_s - host_s

    def take(self, now_s: float) -> Iterator[Heard]:
        """The sentences that have become due, by the radar's clock."""
        for _ in range(len(self._arrived)):
            host_s, text = self._arrived.popleft()
            self._time(text, host_s + self._clock_ahead_s)
        self._taken_s = now_s
        while self._timed and self._timed[0][0] <= now_s:
            yield heapq.heappop(self._timed)[2]

    def why_silent(self) -> str:
        if self._clock_gap_s is not None:
            side = "ahead of" if self._clock_gap_s > 0 else "behind"
            return f"its times are {abs(self._clock_gap_s):,.0f} s {side} the radar's clock"
        return self.trouble or f"check the receiver at {self._url}, and its antenna"

    def close(self) -> None:
        self._closed.set()

    def _time(self, text: str, arrived_s: float) -> None:
        """In whole milliseconds, and never due in the past, so that a log of them replays alike."""
        line = parse_line(text, arrived_s)
        heard_s = line.stamp.unix_s if line.stamp and not line.stamp.zoneless else arrived_s
        if line.sentences:
            gap_s = heard_s - arrived_s
            self._clock_gap_s = gap_s if abs(gap_s) > MAX_CLOCK_GAP_S else None
        if self._clock_gap_s is None and len(self._timed) < MAX_WAITING:
            heard_s = round(heard_s, 3)
            due_s = max(heard_s, round(self._taken_s + 0.001, 3))
            for sentence in line.sentences:
                entry = due_s, next(self._numbers), Heard(due_s, heard_s, sentence)
                heapq.heappush(self._timed, entry)

    def _bind(self) -> socket.socket:
        try:
            family, *_, address = socket.getaddrinfo(*self._address)[0]
            listener = socket.socket(family, socket.SOCK_DGRAM)
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
            listener.bind(address)
        except OSError as error:
            raise InputError(f"--ais {self._url}: {describe(error)}") from None
        listener.settimeout(RECONNECT_S)
        return listener

    def _listen(self) -> None:
        """A datagram need not end its last line, and a serial bridge may cut one in two."""
        assert self._listener is not None
        rest = ""
        with self._listener:
            while not self._closed.is_set():
                try:
                    rest = self._add(rest, self._listener.recv(65_536))
                except TimeoutError:
                    continue
                if SENTENCE.search(rest):
                    rest = self._add(rest, b"\n")

    def _call(self) -> None:
        while not self._closed.is_set():
            try:
                with socket.create_connection(self._address, timeout=5 * RECONNECT_S) as connection:
                    self.trouble = None
                    self._read(connection)
            except (OSError, UnicodeError) as error:
                self.trouble = f"{self._url} cannot be reached ({describe(error)})"
            self._closed.wait(RECONNECT_S)

    def _read(self, connection: socket.socket) -> None:
        connection.settimeout(IDLE_S)
        rest = ""
        try:
            while not self._closed.is_set() and (data := connection.recv(16_384)):
                rest = self._add(rest, data)
        except (TimeoutError, ConnectionError):
            pass
        self._add(rest, b"\n")

    def _add(self, rest: str, data: bytes) -> str:
        """Returns the start of a line that has yet to end."""
        *lines, rest = (rest + data.decode("ascii", "replace")).replace("\r", "\n").split("\n")
        now_s = time.time()
        whole = [(now_s, line[:MAX_LINE_CHARACTERS]) for line in lines if line]
        self._arrived.extend(whole)
        self._closed.wait(max(len(whole), 1) / MAX_LINES_PER_S)
        return rest[-MAX_LINE_CHARACTERS:]
