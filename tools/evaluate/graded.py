"""Each recording at each SCR is a test set, and the sets are graded by M."""

from ...stages.assess.grading import Graded, grade
from ..tables import text_table
from .rates import rate_text
from .records import Evaluation, Grades, Tier
from .report import means, title_of

PASSING_PD = 0.5


def grades_of(results: list[Evaluation], tiers: int) -> dict[str, Grades]:
    """For each detector. Its accuracy on a set is its Pd, at the threshold that it ran with."""
    sets: dict[str, list[Graded]] = {}
    for result in results:
        for detector, row in result.detectors.items():
            for (scr_db, pd), m in zip(row.pd_by_scr, result.m_by_scr, strict=False):
                sets.setdefault(detector, []).append(
                    Graded(f"{title_of(result)} at {scr_db:g} dB", m, pd)
                )
    grades = {detector: grade(each, tiers, PASSING_PD) for detector, each in sets.items()}
    return {
        detector: Grades(
            [Tier(*tier) for tier in each.tiers], each.fails_at, each.weighted_accuracy
        )
        for detector, each in grades.items()
    }


def graded_text(grades: dict[str, Grades], results: list[Evaluation]) -> str:
    if not grades:
        return "No clutter was left to add targets to, so nothing is graded."
    tiers = grades["seastare"].tiers
    pfa = {each.detector: each.pfa for each in reversed(means(results))}
    rows = [
        [
            name,
            *(f"{tier.accuracy:.2f}" for tier in each.tiers),
            each.fails_at or "none",
            f"{each.weighted_accuracy:.3f}",
            rate_text(pfa[name], ".2g"),
        ]
        for name, each in grades.items()
    ]
    spans = [f"M {tier.least_m:.2f}-{tier.most_m:.2f}" for tier in tiers]
    title = f"Pd for simulated targets, by tier of difficulty. A tier fails under {PASSING_PD}."
    table = text_table(title, ["detector", *spans, "fails at", "weighted", "measured Pfa"], rows)
    return "\n".join(
        [table, *(f"Tier {n}: {', '.join(tier.sets)}" for n, tier in enumerate(tiers, 1))]
    )
