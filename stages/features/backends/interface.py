"""What the extractor asks of the code that does the arithmetic."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

# A swath that would take more memory than this is done in pieces.
WORKING_BYTES = 160 << 20


class Profile(NamedTuple):
    """`columns` (cells, `Plan.columns`) on the host; `images` in the back end's own form."""

    columns: NDArray[np.float32]
    images: Any
    # The values of a user's own features (cells, functions), which the extractor adds.
    plugged: NDArray[np.float32] | None = None


class Backend(Protocol):
    max_cells: int

    def profile(self, samples: NDArray[np.complex64], slot: int = 0) -> Profile:
        """Describe each cell of (pulses, cells) alone. Good until the next call for that `slot`."""
        ...

    def ridges(
        self,
        own: Profile,
        tested: NDArray[np.int64],
        others: Profile,
        references: NDArray[np.int64],
        gains: NDArray[np.float32],
    ) -> NDArray[np.float32]:
        """RI, NR and MS (tested, 3); `gains` bring each reference's image to its cell's scale."""
        ...
