"""How the analyses' figures look."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind people can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY, GREY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#999999"
PALETTE = (BLUE, RED, GREEN, ORANGE, PINK, SKY)
SIGN_COLOURS = {1: BLUE, 0: GREY, -1: RED}

_STYLE = {
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # a column may be named "cost in $"
}


@contextmanager
def figure(path: Path, width: float, height: float, title: str) -> Iterator[Figure]:
    """A figure of this many inches, saved to `path` once it is drawn."""
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        drawn = Figure((width, height), layout="constrained")
        drawn.suptitle(title)
        yield drawn
        drawn.savefig(path, dpi=110)
