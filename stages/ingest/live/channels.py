"""The polarisations of a live feed."""

import numpy as np

from ....pipeline.errors import InputError
from ...records.stream import FIRST_POL, Pol, Samples, Stream
from ..channels import named_channels, picked
from ..source import Source, pols_in


class FeedChannels:
    """Nothing is left out for being idle, since a live channel may yet come to life."""

    def __init__(self, source: Source, earlier: Stream | None) -> None:
        """`earlier` is the run's header, if ingest has been restarted."""
        self._source = source
        self._offered: tuple[Pol, ...] = (earlier and earlier.channels) or ()

    def pick(self, samples: Samples, said: object) -> tuple[tuple[Pol, ...], Samples]:
        """The channels to use, and their samples. `said` is the header's `channels`, if any."""
        source = self._source
        if samples.ndim == 2:
            if source.pols[1:] or source.axis_pols[1:]:
                raise InputError(
                    f"the feed has one channel, and not {source.channels or source.pol}"
                )
            return (), samples
        offered = source.axis_pols or self._named(said)
        if len(offered) != samples.shape[2]:
            raise InputError(
                f"the feed's samples are {samples.shape}: its header's `channels`, or --channels,"
                f" must name all {samples.shape[2]} on the last axis"
            )
        self._offered = offered
        used = offered[:1] if source.pol == FIRST_POL else named_channels(source, offered)
        return used, np.ascontiguousarray(picked(samples, offered, used))

    def _named(self, said: object) -> tuple[Pol, ...]:
        """A source need not repeat what it has said before."""
        if said is None:
            return self._offered
        words = ",".join(map(str, said)) if isinstance(said, list | tuple) else str(said)
        return pols_in(words, "the feed's `channels`")
