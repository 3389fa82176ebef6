"""Retraining: a seeded function from raw clutter to a model, or to a reason for keeping the old."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ..assess.scene import difficulty, ranked_features
from ..features.extractor import Extractor
from ..model.channels.examples import ExampleMaker, example_maker
from ..model.choice import ModelSettings
from ..model.coverage import Coverage
from ..model.examples import Examples, Patch, joined
from ..model.model import Model
from ..model.retraining import Measures, RetrainJob, RetrainOutcome
from ..model.tail import CLUSTER, fit_tail
from ..model.training import SEARCH_COUNT, Trainer
from ..numerics.statistics import poisson_interval
from ..numerics.threads import threads

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

# Scarce clutter gets several targets a window, until there are about this many.
TARGETS, MAX_DRAWS = 4000, 8
# A candidate is rejected if its false alarms on the check are surely this many times too many.
RATE_TOLERANCE = 2.0
# It is fitted to this many ships among their range sidelobes, and checked on as many others.
SHIPS = 40


def draws_for(windows: float) -> int:
    return int(np.clip(TARGETS // max(windows, 1), 1, MAX_DRAWS))


def _windows(patches: list[Patch]) -> int:
    return sum(int(patch.clutter.sum()) for patch in patches)


def _found(model: Model, check: Examples, rate: float) -> Mask:
    return model.score(check.targets) > np.quantile(model.score(check.clutter), 1 - rate)


def _ships(patches: Sequence[Patch], maker: ExampleMaker, rng: np.random.Generator) -> Floats:
    chosen = rng.integers(len(patches), size=SHIPS)
    return np.concatenate([maker.ship(patches[index], rng) for index in chosen])


def _ships_found(model: Model, ships: Floats, clutter: Floats, pfa: float) -> Mask:
    """At the threshold that `clutter` sets, since a model's own may be for another sea."""
    threshold = fit_tail(model.score(clutter)).threshold(pfa)
    return model.score(ships) > threshold


def _is_worse(new: Mask, old: Mask) -> bool:
    """From which of the same targets each model found. The fresher one wins a tie."""
    return bool(old.sum() - new.sum() > 2 * math.sqrt(np.sum(new != old)) + 0.005 * len(new))


def retrain(job: RetrainJob, settings: ModelSettings) -> RetrainOutcome:
    """Split in time: half to fit the trees, a quarter to set the controls, a quarter to check."""
    settings = settings.for_model(job.model)
    settings = replace(
        settings, features=replace(settings.features, window=len(job.patches[0].samples))
    )
    maker = example_maker(Extractor(settings.features, job.stream), job.stream, job.model)
    kind = settings.training.targets
    rng = np.random.default_rng([settings.training.seed, job.pulse])
    half, three_quarters = len(job.patches) // 2, 3 * len(job.patches) // 4
    early, middle, late = np.split(np.arange(len(job.patches)), [half, three_quarters])
    # A patch is skipped at each join, so that one spike does not lie on both sides.
    fit, control, check = (
        maker.make(patches, kind, rng, draws_for(_windows(patches)) * with_targets)
        for patches, with_targets in (
            ([job.patches[index] for index in early[:-1]], True),
            ([job.patches[index] for index in middle], False),
            ([job.patches[index] for index in late[1:]], True),
        )
    )
    if min(len(part.clutter) for part in (fit, control, check)) < SEARCH_COUNT:
        return RetrainOutcome(
            job.pulse, None, half, "too little usable clutter to train and check", {}
        )
    coverage = Coverage.of(settings.features, job.stream)
    trainer = Trainer(settings.features, settings.training, coverage, job.pfa)
    base = job.model if settings.training.local_trees or job.model.channels else None
    ships = Examples(fit.clutter[:0], _ships(job.patches[:half], maker, rng))
    unseen_ships = threads.start(lambda: _ships(job.patches[three_quarters:], maker, rng))
    ranking = threads.start(lambda: ranked_features(*fit))
    candidate = trainer.train(joined([fit, ships]), control.clutter, "stream", base)

    rate = min(max(job.pfa, SEARCH_COUNT / len(check.clutter)), 0.1)
    new, old = _found(candidate, check, rate), _found(job.model, check, rate)
    alarms = int(np.sum(candidate.score(check.clutter) > candidate.threshold(rate)))
    measures: Measures = {
        "difficulty": difficulty(*fit),
        "ranking": [job.model.names[column] for column in ranking()],
        "check_windows": len(check.clutter),
        "check_rate": rate,
        "check_pfa": alarms / len(check.clutter),
        "pd_candidate": float(new.mean()),
        "pd_current": float(old.mean()),
    }
    scores = f"finds {new.mean():.1%} of simulated targets against {old.mean():.1%}"
    scores += f", each at a false-alarm rate of {rate:.2g} on {len(check.clutter)} unseen windows"
    if _is_worse(new, old):
        return RetrainOutcome(
            job.pulse, None, half, f"the candidate is worse: it {scores}", measures
        )
    if poisson_interval(alarms, CLUSTER)[0] > RATE_TOLERANCE * rate * len(check.clutter):
        reason = f"the candidate's threshold for {rate:.2g} passed {measures['check_pfa']:.2g}"
        return RetrainOutcome(job.pulse, None, half, f"{reason} of unseen clutter", measures)
    unseen = unseen_ships()
    new, old = (
        _ships_found(model, unseen, control.clutter, job.pfa) for model in (candidate, job.model)
    )
    if _is_worse(new, old):
        reason = f"the candidate misses strong targets: it finds {new.mean():.1%} of ships' cells"
        reason += f" against {old.mean():.1%}"
        return RetrainOutcome(job.pulse, None, half, reason, measures)
    return RetrainOutcome(job.pulse, candidate, half, f"the candidate {scores}", measures)


class InlineRetrainer:
    """Retrains in the caller's process, with a replay's timing."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._job: RetrainJob | None = None

    def submit(self, job: RetrainJob) -> None:
        self._job = job

    def abandon(self) -> bool:
        self._job = None
        return True

    def outcome(self, due: bool) -> RetrainOutcome | None:
        return retrain(self._job, self._settings) if due and self._job else None
