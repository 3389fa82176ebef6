"""Choosing among a source's polarisations."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ..records.stream import ALL_POLS, FIRST_POL, Block, Pol
from .source import Source


class ChannelChoice(NamedTuple):
    """`idle` are those that were looked at and never change. Both are empty if none has a name."""

    used: tuple[Pol, ...] = ()
    idle: tuple[Pol, ...] = ()

    def in_words(self) -> str:
        used = f"channel{'s' if len(self.used) > 1 else ''} {', '.join(self.used)}"
        return f"using {used}" + (f"; idle: {', '.join(self.idle)}" if self.idle else "")


def named_channels(source: Source, offered: Sequence[Pol]) -> tuple[Pol, ...]:
    """Those that `--pol` lists, in the source's order; or all, if it lists none."""
    if missing := [pol for pol in source.pols if pol not in offered]:
        raise InputError(
            f"{source.location} has no {missing[0]}; --pol may be {' or '.join(offered)}"
        )
    return tuple(pol for pol in offered if pol in source.pols or not source.pols)


def choose_channels(
    source: Source, offered: Sequence[Pol], is_idle: Callable[[Pol], bool], first_only: bool
) -> ChannelChoice:
    """An idle channel is left out unless it is named, since a model may need it in its place."""
    live, idle = [], []
    for pol in named_channels(source, offered):
        (idle if is_idle(pol) else live).append(pol)
        if live and first_only:
            break
    if not live:
        which = f"{idle[0]} channel is" if len(idle) == 1 else f"channels {', '.join(idle)} are"
        raise InputError(f"{source.location}: its {which} idle, every sample the same")
    return ChannelChoice(named_channels(source, offered) if source.pols else tuple(live), (*idle,))


def wants_first_only(source: Source, by_default: bool) -> bool:
    return source.pol == FIRST_POL or (by_default and not source.pols and source.pol != ALL_POLS)


def never_changes(blocks: Iterable[Block]) -> bool:
    """Whether each cell of one channel keeps one value, or none that is finite."""
    first = None
    for _, samples in blocks:
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
        first = samples[0] if first is None else first
        if (samples != first).any():
            return False
    return first is not None


def picked(samples: NDArray[Any], offered: Sequence[Pol], used: Sequence[Pol]) -> NDArray[Any]:
    """From (pulses, cells, offered). One channel loses its axis."""
    if len(used) == 1:
        return samples[..., offered.index(used[0])]
    return samples if len(used) == len(offered) else samples[..., list(map(offered.index, used))]
