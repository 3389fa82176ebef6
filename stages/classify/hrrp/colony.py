"""An artificial bee colony that searches each layer's channel count for the least cost."""

from collections.abc import Callable, Sequence

import numpy as np

from .settings import SearchSettings

Channels = tuple[int, ...]
# Counts go in steps of this many, so that the search meets candidates it has costed before.
STEP = 4
# No layer keeps less than this share of its cap.
FLOOR = 0.5


def search(
    full: Sequence[int],
    cost_of: Callable[[Channels], float],
    settings: SearchSettings,
    rng: np.random.Generator,
    advance: Callable[[float], object] = lambda share: None,
) -> Channels:
    """The cheapest counts met, each at most `cap` of the `full` ones; on a tie, the smallest."""
    high = np.maximum(np.array(full) * settings.cap, 1)
    low = high * FLOOR
    seen: dict[Channels, float] = {}

    def cost(place: np.ndarray) -> float:
        stepped = np.where(place >= 2 * STEP, place // STEP * STEP, np.maximum(place // 1, 1))
        if (channels := tuple(stepped.astype(int).tolist())) not in seen:
            seen[channels] = cost_of(channels)
        return seen[channels]

    places = [high, *(rng.uniform(low, high) for _ in range(settings.sources - 1))]
    failures = np.zeros(len(places), int)

    def visit(source: int) -> None:
        other = places[(source + rng.integers(1, len(places))) % len(places)]
        moved = np.clip(
            places[source] + rng.uniform(-1, 1, len(full)) * (places[source] - other), low, high
        )
        better = cost(moved) < cost(places[source])
        places[source] = moved if better else places[source]
        failures[source] = 0 if better else failures[source] + 1

    for _ in range(settings.cycles):
        for source in range(len(places)):  # employed bees
            visit(source)
        fitness = np.array([1 / (cost(place) + 1e-3) for place in places])
        chance = settings.beta + (1 - settings.beta) * fitness / fitness.max()
        for source in rng.choice(len(places), len(places), p=chance / chance.sum()):  # onlookers
            visit(source)
        for source in np.flatnonzero(failures > settings.patience):  # scouts
            places[source] = rng.uniform(low, high)
            failures[source] = 0
        advance(1 / settings.cycles)
    return min(seen, key=lambda channels: (seen[channels], sum(channels)))
