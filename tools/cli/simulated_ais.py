"""A scenario's AIS, sent as its pulses go."""

from collections import deque

from ...stages.publish.outputs.outlets import Outlet
from ...stages.records.stream import Block
from ...stages.simulator.ais.sending import heard_in
from ...stages.simulator.scenario import Scenario

# So many lines fit in a datagram that need not be split.
LINES_TOGETHER = 12


class AisSender:
    """`url` is as for `--nmea`."""

    def __init__(self, scenario: Scenario, url: str) -> None:
        self._stream = scenario.stream()
        self._outlet = Outlet(url)
        self._waiting = deque(heard_in(scenario))

    def send_until(self, block: Block) -> None:
        moment, lines = self._stream.moment(block.stop), []
        while moment and self._waiting and self._waiting[0].due_s <= moment.timestamp():
            lines.append(self._waiting.popleft().as_line())
        for first in range(0, len(lines), LINES_TOGETHER):
            self._outlet.send("".join(lines[first : first + LINES_TOGETHER]).encode())
