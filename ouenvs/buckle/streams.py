"""The trial lists of Luhmann & Ahn's two experiments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline

# A cell is a kind of trial, in the order of the paper's tables: (o e, o ¬e, ¬o e, ¬o ¬e).
CELL_CAUSE, CELL_EFFECT = np.array([1, 1, 0, 0]), np.array([1, 0, 1, 0])

# Trials per cell in Experiment 1, inferred from the text and the figure's remains.
CONTINGENCIES = {
    "unnecessary": (10, 0, 10, 10),
    "zero": (10, 10, 10, 10),
    "perfect": (10, 0, 0, 10),
    "insufficient": (10, 10, 0, 10),
}
# Each named stream is a run of blocks, and each block is shuffled. Experiment 2 has the last two.
STREAMS = {name: (name,) for name in CONTINGENCIES} | {
    "early": ("unnecessary", "insufficient"),
    "late": ("insufficient", "unnecessary"),
}


@inline
def cell_of(cause: Any, effect: Any) -> Any:
    """The cell of each trial."""
    return 3 - 2 * cause - effect


def shuffled_stream(
    name: str, rng: np.random.Generator, orders: int | None = None
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """One of the paper's streams, in a random order.

    Args:
        name: "unnecessary", "zero", "perfect" or "insufficient" of Experiment 1; "early" or "late" of Experiment 2.
        rng: What shuffles each of its blocks.
        orders: How many orders to draw. Given, it adds a first axis.

    Returns:
        The cause and the effect, as 0s and 1s: each (trials,), or (orders, trials).
    """
    blocks = [
        np.repeat(np.arange(4), CONTINGENCIES[block]) for block in STREAMS[checks.choice("stream", name, STREAMS)]
    ]
    cells = np.hstack(
        [rng.permuted(block if orders is None else np.tile(block, (orders, 1)), axis=-1) for block in blocks]
    )
    return CELL_CAUSE[cells], CELL_EFFECT[cells]
