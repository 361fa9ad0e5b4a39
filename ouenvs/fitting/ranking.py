"""When a model has won, and how tables say so."""

import math
from collections.abc import Mapping

TIE = "tie"
LEAST_LEAD = 2.0
"""A smaller lead in BIC is a tie."""
BEST_FIT_LEGEND = f"Best fit: people for whom the model leads by {LEAST_LEAD:g} or more."
LEAD_LEGEND = (
    f"Lead: how far the next model's BIC is behind. Under {LEAST_LEAD:g} is a tie, and over 6 is strong evidence.\n"
    "In a tie, Next names the two with the least BIC."
)


def winner(bics: Mapping[str, float], least_lead: float = LEAST_LEAD) -> tuple[str, float]:
    """The model with the least BIC, or `TIE` if it leads the next by less than `least_lead`; and that lead."""
    first, second = sorted(bics, key=bics.__getitem__)[:2]
    lead = bics[second] - bics[first]
    return first if lead >= least_lead else TIE, lead


def ranking_cells(best: str, lead: float, bics: Mapping[str, float]) -> list[str]:
    """The cells Best, Next and Lead. The lead is rounded down, so that a tie never shows the lead of a win."""
    first, second = sorted(bics, key=bics.__getitem__)[:2]
    following = f"{first} and {second}" if best == TIE else second
    return [best, following, f"{math.floor(10 * lead) / 10:.1f}"]
