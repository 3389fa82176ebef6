"""Each recording at each SCR is a test set, and the sets are graded by M."""

from typing import Any

from ...stages.assess.grading import Graded, grade
from ..tables import text_table
from .rates import rate_text
from .report import means, title_of

Record = dict[str, Any]
PASSING_PD = 0.5


def grades_of(results: list[Record], tiers: int) -> dict[str, Record]:
    """For each detector. Its accuracy on a set is its Pd, at the threshold that it ran with."""
    sets: dict[str, list[Graded]] = {}
    for result in results:
        for detector, row in next(iter(result["protocols"].values())).items():
            for (scr_db, pd), m in zip(row["pd_by_scr"], result["m_by_scr"], strict=False):
                sets.setdefault(detector, []).append(
                    Graded(f"{title_of(result)} at {scr_db:g} dB", m, pd)
                )
    grades = {detector: grade(each, tiers, PASSING_PD) for detector, each in sets.items()}
    return {
        detector: each._asdict() | {"tiers": [tier._asdict() for tier in each.tiers]}
        for detector, each in grades.items()
    }


def graded_text(grades: dict[str, Record], results: list[Record]) -> str:
    if not grades:
        return "No clutter was left to add targets to, so nothing is graded."
    tiers, pfa = (
        grades["seastare"]["tiers"],
        {each["detector"]: each["pfa"] for each in means(results)[::-1]},
    )
    rows = [
        [
            name,
            *(f"{tier['accuracy']:.2f}" for tier in each["tiers"]),
            each["fails_at"] or "none",
            f"{each['weighted_accuracy']:.3f}",
            rate_text(pfa[name], ".2g"),
        ]
        for name, each in grades.items()
    ]
    spans = [f"M {tier['least_m']:.2f}-{tier['most_m']:.2f}" for tier in tiers]
    title = f"Pd for simulated targets, by tier of difficulty. A tier fails under {PASSING_PD}."
    table = text_table(title, ["detector", *spans, "fails at", "weighted", "measured Pfa"], rows)
    return "\n".join(
        [table, *(f"Tier {n}: {', '.join(tier['sets'])}" for n, tier in enumerate(tiers, 1))]
    )
