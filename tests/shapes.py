"""Two-class data of known difficulty, and tables with planted columns."""

import numpy as np
from sklearn import datasets


def shapes(rows=2000, seed=0):
    rng, labels = np.random.default_rng(seed), np.arange(rows) % 2
    square, angle = rng.uniform(-1, 1, (rows, 2)), 3 * np.pi * np.sqrt(rng.random(rows))
    arms = (
        angle[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]) * (2 * labels - 1)[:, None]
    )
    return {
        "blobs": datasets.make_blobs(rows, centers=[[-4, -4], [4, 4]], random_state=seed),
        "moons": datasets.make_moons(rows, noise=0.1, random_state=seed),
        "circles": datasets.make_circles(rows, noise=0.08, factor=0.5, random_state=seed),
        "XOR": (square, square.prod(1) > 0),
        "spirals": (arms / 5 + rng.normal(0, 0.08, (rows, 2)), labels),
        "mixed": (square, labels),
    }


def planted(rows, informative=5, noise=20, seed=0, apart=3.0):
    """Clusters in the first columns; then noise, copies of two of each, and a constant."""
    rng = np.random.default_rng(seed)
    centres = apart * np.linalg.qr(rng.normal(size=(informative + 1, informative)))[0]
    centres = (centres - centres.mean(0)) / centres.std(0) * apart / 2
    useful = centres[rng.integers(len(centres), size=rows)] + rng.normal(size=(rows, informative))
    useless = rng.normal(size=(rows, noise)) * rng.uniform(0.1, 50, noise)
    return np.column_stack([useful, useless, 3 * useful[:, :2] + 1, useless[:, :2], np.ones(rows)])
