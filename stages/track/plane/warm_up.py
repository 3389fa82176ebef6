"""Loading or compiling the kernels that only a scan uses."""

import numpy as np

from .beams import Reading
from .clutter import ClutterMap, Mark
from .gates import Gates, Outline
from .kalman import PlanePlot, closing_density
from .motion import Motion


def warm_up_scan() -> None:
    """Or a live run would stall, and drop pulses, when its antenna first turned."""
    plot = PlanePlot(0.0, 1000.0, 5.0, 0.0, 0.5, 0.0, 0.5, 0.0)
    motion = Motion.begun(plot).updated(plot, 25.0)
    closing_density(0.0)
    motion.polar(0.0)
    motion.velocity(0.0)
    gates = Gates[str](1.0, 25.0)
    gates.put("track", motion, 15.0, Reading(0.0, 0.0))
    gates.watch(0.0, 0.0)
    gates.match(plot, Outline(0.0, 15.0, 0.0, False))
    gates.lost(0.0, 1)
    ClutterMap(1000.0, 1000.0, 16.0).density(Mark(1, 0.0, 1000.0, 0.0, 0.0, 1.0), np.array([1]))
