"""The parameters of an OU network, and the prior over its links."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs.core.settings import Settings

MAX_VARIABLES = 256
# Within these limits a squared residual, in units of sigma, fits in a float32.
MAX_STRENGTH, MAX_OMEGA, MAX_RATIO = 100.0, 10.0, 1e12


@dataclass(frozen=True, kw_only=True)
class OUModel(Settings):
    """What an observer assumes, and what uniform or sparse networks are drawn from.

    Attributes:
        n: The number of variables.
        omega: The share of the way to its attractor that a variable moves in a step.
        sigma: The standard deviation of a step's noise.
        bound: Values are kept within ±bound.
        strengths: The strengths that a link may have.
        link_prob: The chance that a link is not 0. By default all strengths are equally likely.
        max_parents: The most causes that one variable may have. By default there is no limit.
    """

    n: int = 3
    omega: float = 0.1
    sigma: float = 5.0
    bound: float = 100.0
    strengths: tuple[float, ...] = (-1.0, 0.0, 1.0)
    link_prob: float | None = None
    max_parents: int | None = None

    def __post_init__(self) -> None:
        clean = {
            "n": checks.integer("n", self.n, 2, MAX_VARIABLES),
            "omega": checks.positive("omega", self.omega, MAX_OMEGA),
            "sigma": checks.positive("sigma", self.sigma),
            "bound": math.inf if self.bound in (None, math.inf) else checks.positive("bound", self.bound),
            "strengths": _checked_strengths(self.strengths),
        }
        if self.link_prob is not None:
            clean["link_prob"] = checks.number("link_prob", self.link_prob, 0, 1)
        if self.max_parents is not None:
            clean["max_parents"] = checks.integer("max_parents", self.max_parents, 1)
        checks.settle(self, clean)
        if 0 not in self.strengths and self.link_chance < 1:
            raise ValueError("link_prob below 1 needs 0 among the strengths")
        if self.link_chance == 1 and self.most_parents < self.n - 1:
            raise ValueError("max_parents needs links that can be absent: 0 among the strengths, link_prob below 1")

    @property
    def levels(self) -> tuple[float, ...]:
        """The strengths other than 0."""
        return tuple(strength for strength in self.strengths if strength != 0)

    @property
    def link_chance(self) -> float:
        """The chance that a link is present, before `max_parents` cuts in."""
        return len(self.levels) / len(self.strengths) if self.link_prob is None else self.link_prob

    @property
    def most_parents(self) -> int:
        """The most causes that one variable can have."""
        return min(self.max_parents or self.n, self.n - 1)

    @property
    def assumptions(self) -> dict[str, Any]:
        """The model as arguments of `infer`, which takes `n` from the series."""
        return {field.name: getattr(self, field.name) for field in fields(OUModel) if field.name != "n"}

    def parent_counts(self) -> NDArray[np.float64]:
        """The prior over how many causes a variable has.

        Returns:
            (most_parents + 1,) the probability of 0, 1, ..., `most_parents`.
        """
        chance, others = self.link_chance, self.n - 1
        counts = np.arange(self.most_parents + 1)
        if chance in (0, 1):
            return (counts == chance * others).astype(float)
        logs = np.log([float(math.comb(others, m)) for m in counts]) + counts * math.log(chance / (1 - chance))
        weights = np.exp(logs - logs.max())
        return weights / weights.sum()

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """The model among an env's or an episode's arguments.

        Args:
            arguments: By name. Those that are not the model's are passed over.

        Returns:
            The model, with the paper's values for whatever was left out.
        """
        return cls(**{field.name: arguments[field.name] for field in fields(cls) if field.name in arguments})

    def allows(self, networks: NDArray[np.float64]) -> bool:
        """Check networks against the prior.

        Args:
            networks: (..., n, n) strengths, by cause and effect.

        Returns:
            Whether every one has some probability.
        """
        links = networks[..., ~np.eye(self.n, dtype=bool)].astype(np.float32)
        possible = np.flatnonzero(self.parent_counts())
        on_levels = np.isin(links, np.array(self.strengths, np.float32)).all()
        return bool(on_levels and np.isin((networks != 0).sum(-2), possible).all())


def check_rounding(
    sigma: ArrayLike, omega: ArrayLike, strengths: Sequence[float], size: ArrayLike, dtype: type[np.floating], mend: str
) -> None:
    """Refuse a σ that is lost in rounding values of this `size` to `dtype`. The numbers broadcast."""
    grain = 1e-6 * 2.0 ** (23 - np.finfo(dtype).nmant)  # some eight roundings, each of 23 bits in float32
    least = grain * np.asarray(size) * (1 + np.asarray(omega) * max(map(abs, strengths)))
    sigma, least = np.broadcast_arrays(sigma, least)
    if (lost := sigma < least).any():
        raise ValueError(
            f"sigma={sigma[lost][0]:g} is lost in the rounding of {np.dtype(dtype)} values, and the observer would "
            f"be sure and wrong: raise it above {least[lost][0]:.2g}, or {mend}"
        )


def _checked_strengths(value: Any) -> tuple[float, ...]:
    strengths = checks.array("strengths", value)
    if strengths.ndim != 1 or not 2 <= len(set(strengths.astype(np.float32).tolist())) == len(strengths) <= 64:
        raise ValueError(f"strengths must be a list of 2 to 64 different numbers, such as [-1, 0, 1], not {value!r}")
    return tuple(checks.number("a strength", s, -MAX_STRENGTH, MAX_STRENGTH) for s in sorted(strengths.tolist()))
