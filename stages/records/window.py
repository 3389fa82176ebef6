"""Where a window lies, in time and in bearing."""

import msgspec


class Window(msgspec.Struct, frozen=True, array_like=True):
    """So many `pulses` from `pulse` on.

    `bearing_deg` is the beam's at their middle, and `swept_deg` how far it turned among them, which
    is zero in a dwell. `dwell` is the first pulse of the stare or sweep that they are cut from.
    """

    pulse: int
    pulses: int
    bearing_deg: float | None = None
    swept_deg: float = 0.0
    dwell: int = 0

    @property
    def stop(self) -> int:
        return self.pulse + self.pulses
