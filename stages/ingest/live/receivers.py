"""The receiving end of a live feed. Each kind hands on `pulses` and `end` messages."""

from collections.abc import Callable, Iterable

import zmq
from zmq.utils.monitor import recv_monitor_message

from ....pipeline.errors import InputError
from ....pipeline.stage import Stage
from ....pipeline.wire import MalformedError, Message
from ...records.stream import Block
from ..datatypes import component_type
from ..source import Source
from .feed_file import FeedFile
from .gnuradio import Aligner
from .radio_clock import RawFormat

# Messages that may wait unread: as many as fit in FEED_BYTES, within these bounds. Over ipc, ZeroMQ
# discards a source's last messages if it closes while there is no room for them.
FEED_BYTES, FEED_DEPTHS = 128 << 20, (16, 4096)
# Messages read at a time, so that junk cannot crowd out pulses.
BATCH = 64
# A source's last messages must be read before a new connection can add to them.
RAW_RECONNECT_MS = 200
RAW_DEPTH = 1000
Take = Callable[[Message], object]
Complain = Callable[[str], object]


class NativeReceiver:
    def __init__(self, stage: Stage, source: Source, take: Take, complain: Complain) -> None:
        self._stage, self._take, self._complain = stage, take, complain
        self._link = stage.links.connect(zmq.PULL, source.location, FEED_DEPTHS[1], owner="radar")
        self._largest = 0
        stage.watch(self._link.socket, self._read)
        # A PUB sink never answers a PULL socket, so only a subscriber can tell that it is there.
        self._endpoint = source.location
        self._probe = stage.links.connect_plain(zmq.SUB, source.location, 1, RAW_RECONNECT_MS)
        self._probe.subscribe(b"")
        stage.watch(self._probe, self._refuse_pub)

    def close(self) -> None:
        self._end_probe()
        self._stage.unwatch(self._link.socket)
        self._link.socket.close()

    def _end_probe(self) -> None:
        if not self._probe.closed:
            self._stage.unwatch(self._probe)
            self._probe.close(0)

    def _refuse_pub(self) -> None:
        raise InputError(
            f"{self._endpoint} is a PUB socket, and seastare's own feed comes from a PUSH socket."
            " For bare samples from GNU Radio, give --raw --cells N --prf HZ"
        )

    def _read(self) -> None:
        self._end_probe()
        for _ in range(BATCH):
            try:
                if message := self._link.receive():
                    self._fit_depth(sum(array.nbytes for array in message.arrays.values()))
                    self._take(message)
                return
            except MalformedError as error:
                self._complain(f"{error}. For bare samples, give --raw")

    def _fit_depth(self, size: int) -> None:
        if size > self._largest:
            self._largest, (fewest, most) = size, FEED_DEPTHS
            self._link.socket.rcvhwm = min(max(FEED_BYTES // size, fewest), most)


def _raw_format(source: Source) -> RawFormat:
    stream = source.raw_stream()
    component = component_type(source.dtype or "cf32")
    assert component is not None  # Source checks it
    return RawFormat(stream.cells, stream.prf_hz, component, source.sample_rate_hz, source.aligned)


class RawReceiver:
    """Connects as both SUB and PULL, and keeps whichever the sink answers.

    A PUSH sink deals its messages out among its readers, so a second run connects only as SUB.
    """

    def __init__(
        self, stage: Stage, source: Source, take: Take, complain: Complain, resumed: bool
    ) -> None:
        self._stage = stage
        self._take = take
        self._complain = complain
        self._endpoint = source.location
        self._form = _raw_format(source)
        self._resumed = resumed
        self._aligner: Aligner | None = None
        self._watched: list[zmq.Socket] = []
        self._file = FeedFile(source.location)
        self._connect(zmq.SUB).subscribe(b"")
        if self._file.claimed:
            self._connect(zmq.PULL)
        else:
            self._require_pub()

    def close(self) -> None:
        for socket in self._watched:
            self._stage.unwatch(socket)
        if self._aligner:
            self._hand_on(self._aligner, self._aligner.flush())
        self._file.close()

    def _connect(self, kind: int) -> zmq.Socket:
        # GNU Radio's sinks cannot use keys.
        socket = self._stage.links.connect_plain(kind, self._endpoint, RAW_DEPTH, RAW_RECONNECT_MS)
        self._watch(socket, lambda: self._read(socket))
        return socket

    def _watch(self, socket: zmq.Socket, read: Callable[[], object]) -> None:
        self._watched.append(socket)
        self._stage.watch(socket, read)

    def _forget(self, socket: zmq.Socket) -> None:
        self._watched.remove(socket)
        self._stage.unwatch(socket)
        socket.close(0)

    def _require_pub(self) -> None:
        """A PUSH sink hangs up on a subscriber before their handshake is done."""
        probe = self._watched[0].context.socket(zmq.SUB)
        monitor = probe.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED)
        probe.linger = 0
        probe.connect(self._endpoint)  # only now, so that the monitor misses nothing

        def answered() -> None:
            if recv_monitor_message(monitor)["event"] == zmq.EVENT_DISCONNECTED:
                raise InputError(
                    f"another run is reading {self._endpoint}, and a PUSH sink would give each"
                    " run only some of the samples. To share a feed, use a PUB sink with Pass Tags"
                )
            probe.disable_monitor()
            probe.close(0)
            self._forget(monitor)

        self._watch(monitor, answered)

    def _keep(self, socket: zmq.Socket) -> Aligner:
        for other in [each for each in self._watched if each.type in (zmq.SUB, zmq.PULL)]:
            if other is not socket:
                self._forget(other)
        monitor = socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._watch(monitor, lambda: self._disconnected(socket, monitor))
        earlier = self._file.clock_state if self._resumed else None
        aligner = Aligner(self._form, socket.type == zmq.SUB, earlier)
        if self._resumed:
            aligner.disconnected()
        return aligner

    def _disconnected(self, socket: zmq.Socket, monitor: zmq.Socket) -> None:
        assert self._aligner is not None
        recv_monitor_message(monitor)
        while socket.poll(0):
            self._read(socket)
        self._aligner.disconnected()

    def _read(self, socket: zmq.Socket) -> None:
        if not socket.poll(0):
            return
        frames = socket.recv_multipart(copy=False)
        first = self._aligner is None
        if first and len(frames) > 2 and frames[0].bytes == b"pulses":
            raise InputError(f"{self._endpoint} sends seastare's own format: leave out --raw")
        self._aligner = aligner = self._aligner or self._keep(socket)
        self._hand_on(aligner, aligner.push(frames[-1].buffer))  # a key may lead
        if first and not aligner.tagged and not self._form.aligned:
            self._stage.say(
                "The feed has no tags, so each message is taken to start at cell 0, and lost"
                " pulses cannot be counted. Turn on Pass Tags in the sink."
            )
        if aligner.malformed:
            aligner.malformed = 0
            self._complain("its tags cannot be read")

    def _hand_on(self, aligner: Aligner, blocks: Iterable[Block]) -> None:
        for pulse, samples in blocks:
            self._file.keep(aligner.clock_state, aligner.restarts)
            start_time = aligner.start_time
            body = {
                "header": {"start_time": start_time.isoformat()} if start_time else {},
                "events": [event._asdict() for event in aligner.events],
            }
            if not self._form.aligned and any(e.event == "late_join" for e in aligner.events):
                self._stage.warn(
                    "The feed was joined late, so its cells are counted from its tags' offsets."
                    " If the radio overflowed before now, they are shifted: restart the flowgraph."
                )
            aligner.events.clear()
            sender = f"{self._stage.started}-{aligner.restarts}"
            self._take(Message("pulses", pulse, body, {"samples": samples}, sender))
