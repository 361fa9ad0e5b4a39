"""The published networks, and how networks are checked.

`theta[j, i]` is the strength of j → i.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs.ou.model import MAX_STRENGTH


def from_links(links: ArrayLike) -> NDArray[np.float64]:
    """Networks from lists of their links.

    Args:
        links: (..., n(n−1)) strengths. For three variables the order is xy, xz, yx, yz, zx, zy.

    Returns:
        (..., n, n) networks, with a zero diagonal.
    """
    links = np.asarray(links, np.float64)
    n = round(0.5 + (0.25 + links.shape[-1]) ** 0.5)
    networks = np.zeros((*links.shape[:-1], n, n))
    networks[..., ~np.eye(n, dtype=bool)] = links
    return networks


def to_links(networks: ArrayLike) -> NDArray[Any]:
    """The inverse of `from_links`.

    Args:
        networks: (..., n, n), or anything else that is laid out by cause and effect.

    Returns:
        (..., n(n−1)) the entries off the diagonal, row by row.
    """
    networks = np.asarray(networks)
    return networks[..., ~np.eye(networks.shape[-1], dtype=bool)]


def _published(links: ArrayLike) -> NDArray[np.float64]:
    networks = from_links(links)
    networks.flags.writeable = False
    return networks


# Davis, Bramley & Rehder (2020), as in their data. Their Figure 5 swaps the two signs of networks 8 and 11.
_FAMILIES = {
    "single_cause": [(1, 0, 0, 0, 0, 0), (0, 0, 0, 0, 0, -1)],
    "chain": [(0, 0, 0, 1, 1, 0), (0, -1, 1, 0, 0, 0), (-1, 0, 0, -1, 0, 0)],
    "simpsons_paradox": [(0, 0, 1, 0, 1, 1), (0, 1, 1, -1, 0, 0)],
    "common_cause": [(1, 1, 0, 0, 0, 0), (0, 0, -1, 1, 0, 0), (0, 0, 0, 0, -1, -1)],
    "common_effect": [(0, 0, 1, 0, 1, 0), (-1, 0, 0, 0, 0, 1)],
    "feedback_loop": [(0, 0, 0, 1, 0, 1), (0, 1, 0, 0, -1, 0), (-1, 0, -1, 0, 0, 0)],
    "feedback_feed_out": [(0, 0, -1, -1, 0, -1), (1, -1, 1, 0, 0, 0), (0, 1, 0, 0, -1, 1)],
    "feedback_feed_in": [(0, 1, 0, 1, 0, 1), (-1, 0, 1, 0, 0, 1), (0, 1, -1, 0, 1, 0)],
    "feedback_chain": [(1, -1, 1, 0, 0, 1), (1, -1, 0, 1, -1, 0)],
}
PAPER_NETWORKS = _published([links for family in _FAMILIES.values() for links in family])
PAPER_FAMILIES = tuple(name for name, family in _FAMILIES.items() for _ in family)

# Davis, Bramley, Rehder & Gureckis (2018).
CONTROL_NETWORKS = _published(
    [
        (1, 0, 0, 0, 0, 0), (-1, 0, 0, 0, 0, 0), (0, -1, 0, 0, 0, 1), (0, -1, 0, 0, 0, -1),
        (1, 1, 0, 0, 0, -1), (-1, -1, 0, 0, 0, 1), (1, 0, 0, -1, 0, -1), (-1, 0, 0, 1, 0, -1),
        (0, 1, 0, 1, 0, 1), (0, 1, 0, -1, 0, 1), (-1, -1, 0, -1, 0, -1), (1, 1, 0, 1, 0, -1),
    ]
)  # fmt: skip


def checked_networks(name: str, value: Any, n: int | None = None, limit: float = MAX_STRENGTH) -> NDArray[np.float64]:
    """One (n, n) network, or a (count, n, n) list of them."""
    networks = checks.array(name, value)
    if networks.ndim not in (2, 3) or networks.shape[-1] != networks.shape[-2] or not networks.size:
        raise ValueError(f"{name} must be a square matrix or a list of them, but has shape {networks.shape}")
    if n is not None and networks.shape[-1] != n:
        raise ValueError(f"{name} must have shape ({n}, {n}) since n is {n}, but has shape {networks.shape}")
    if np.diagonal(networks, axis1=-2, axis2=-1).any():
        raise ValueError(f"the diagonal of {name} must be 0: no variable causes itself")
    if np.abs(networks).max() > limit:
        raise ValueError(f"the strengths of {name} must be from {-limit:g} to {limit:g}")
    return networks


def listed_networks(networks: Any) -> NDArray[np.float64] | None:
    """What a `networks` argument stands for: (count, n, n), or None where they are drawn from the prior."""
    if isinstance(networks, str):
        sets = {"uniform": None, "acyclic": None, "paper": PAPER_NETWORKS, "control": CONTROL_NETWORKS}
        return sets[checks.choice("networks", networks, sets)]
    listed = checked_networks("networks", networks)
    return listed.reshape(-1, *listed.shape[-2:])
