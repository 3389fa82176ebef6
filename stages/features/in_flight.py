"""Windows whose features may still be on their way from a GPU."""

from collections import deque
from collections.abc import Iterator
from typing import Generic, NamedTuple, Protocol, TypeVar

from ..records.stream import Samples
from ..records.window import Window
from .extractor import Features
from .signal_checks import SignalChecks

T = TypeVar("T")


class Described(NamedTuple):
    window: Window
    features: Features
    patch: Samples | None
    checks: SignalChecks

    @property
    def pulse(self) -> int:
        return self.window.pulse


class Coming(Protocol):
    def done(self) -> bool: ...

    def result(self) -> Features: ...


class Begun(NamedTuple):
    window: Window
    features: Features | Coming
    patch: Samples | None
    checks: SignalChecks

    @property
    def is_done(self) -> bool:
        return isinstance(self.features, Features) or self.features.done()

    def finished(self) -> Described:
        """Waits for the features."""
        features = self.features if isinstance(self.features, Features) else self.features.result()
        return Described(self.window, features, self.patch, self.checks)


class InFlight(Generic[T]):
    """Blocks in their order, each as its windows and whatever its owner keeps with them."""

    def __init__(self) -> None:
        self._blocks: deque[tuple[T, list[Begun]]] = deque()

    def __len__(self) -> int:
        return len(self._blocks)

    def add(self, kept: T, windows: list[Begun]) -> None:
        self._blocks.append((kept, windows))

    def finished(self, *, wait: bool = False) -> Iterator[tuple[T, list[Described]]]:
        """The oldest blocks, as far as they are done, or with `wait` all of them."""
        while self._blocks and (wait or all(each.is_done for each in self._blocks[0][1])):
            kept, windows = self._blocks.popleft()
            yield kept, [each.finished() for each in windows]
