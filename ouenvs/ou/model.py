"""The parameters of an OU network, and the prior over its links."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs.core.settings import Settings
from ouenvs.ou.links import PLAIN_LAGS, PLAIN_SHAPES, Forms, Lag, checked_lags, checked_shapes, distinct_options

if TYPE_CHECKING:
    from ouenvs.recording.episode import Episode

MAX_VARIABLES = 256
# Within these limits a squared residual, in units of sigma, fits in a float32.
MAX_STRENGTH, MAX_OMEGA, MAX_RATIO = 100.0, 10.0, 1e12


class MissingCode(ValueError):
    """A recording names code that has not been imported."""


@dataclass(frozen=True, kw_only=True)
class OUModel(Settings):
    """What an observer assumes, and what uniform or sparse networks are drawn from.

    Attributes:
        n: The number of variables.
        omega: The share of the way that a variable moves in a step toward the weighted sum of its causes. Given a
            list, each variable draws its own from it for each episode.
        sigma: The standard deviation of a step's noise; or likewise a list.
        bound: Values are kept within ±bound.
        strengths: The strengths that a link may have.
        link_prob: The chance that a link is not 0. By default all strengths are equally likely.
        max_parents: The most causes that one variable may have. By default there is no limit.
        lags: The delays that a link may have, in steps. An inner list is one delay, spread over those steps.
        shapes: The forms that a link may have: "linear", "abs", "saturating", "above:c", "near:c", or a NumPy
            function of the cause's value.
        switch_prob: The chance, before each step, that a variable's causes are drawn anew from the prior.
        hidden: 1 adds a variable that nobody sees or holds, with no causes of its own. `n` counts the others.
    """

    n: int = 3
    omega: float | tuple[float, ...] = 0.1
    sigma: float | tuple[float, ...] = 5.0
    bound: float = 100.0
    strengths: tuple[float, ...] = (-1.0, 0.0, 1.0)
    link_prob: float | None = None
    max_parents: int | None = None
    lags: tuple[Lag, ...] = PLAIN_LAGS
    shapes: tuple[str, ...] = PLAIN_SHAPES
    switch_prob: float = 0.0
    hidden: int = 0

    def __post_init__(self) -> None:
        clean = {
            "n": checks.integer("n", self.n, 2, MAX_VARIABLES),
            "omega": _one_or_several("omega", self.omega, MAX_OMEGA),
            "sigma": _one_or_several("sigma", self.sigma, math.inf),
            "bound": math.inf if self.bound in (None, math.inf) else checks.positive("bound", self.bound),
            "strengths": _checked_strengths(self.strengths),
            "lags": PLAIN_LAGS if self.lags is PLAIN_LAGS else checked_lags(self.lags),
            "shapes": PLAIN_SHAPES if self.shapes is PLAIN_SHAPES else checked_shapes(self.shapes),
            "switch_prob": checks.number("switch_prob", self.switch_prob, 0, 1),
            "hidden": checks.integer("hidden", self.hidden, 0, 1),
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
        if self.bound == math.inf and self.forms.need_bound:
            raise ValueError("the shapes saturating, above and near are as high as the bound, so they need one")
        if self.hidden and (self.features != ["hidden"] or self.max_parents):
            raise ValueError(
                f"hidden=1 does not go with {[*self.features[:-1], 'max_parents'][0]}: the observer's filters are "
                "exact only for plain links with one known omega and sigma, each link as likely as any other"
            )

    def frozen(self) -> tuple[str, ...]:
        return () if self.switch_prob else ("switch_prob",)  # a world without change is compiled without it

    @property
    def features(self) -> list[str]:
        """The arguments by which this world goes beyond the paper's."""
        used = {"lags": self.lags != PLAIN_LAGS, "shapes": self.shapes != PLAIN_SHAPES}
        used |= {"omega": len(self.omegas) > 1, "sigma": len(self.sigmas) > 1}
        used |= {"switch_prob": bool(np.any(self.switch_prob)), "hidden": self.hidden > 0}
        return [name for name, is_used in used.items() if is_used]

    @property
    def plain(self) -> OUModel:
        """The same with the paper's values for all its `features`."""
        return replace(self, **{name: getattr(OUModel, name) for name in self.features})

    @property
    def omegas(self) -> tuple[float, ...]:
        """The values that a variable's ω may have."""
        return self.omega if isinstance(self.omega, tuple) else (self.omega,)

    @property
    def sigmas(self) -> tuple[float, ...]:
        """The values that a variable's σ may have."""
        return self.sigma if isinstance(self.sigma, tuple) else (self.sigma,)

    @property
    def forms(self) -> Forms:
        """The lags and shapes."""
        return _forms(self.lags, self.shapes)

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

    @classmethod
    def from_episode(cls, episode: "Episode") -> Self:
        """The model that a recorded episode ran under. It imports nothing, since a recording may not run code.

        Args:
            episode: An OU episode.

        Returns:
            The model, with the paper's values for whatever the episode does not record.

        Raises:
            ValueError: It names a shape whose file has not been imported.
        """
        from ouenvs.recording.named_code import is_at_hand, named_code

        for shape in named_code({"shapes": episode.arguments.get("shapes", [])}):
            if not is_at_hand(shape):
                raise MissingCode(f"a recording names the shape {shape}, and may not run code: import its file first")
        return cls.from_arguments({**episode.arguments, "n": episode.steps["values"].shape[1]})

    def _check_possible(self, networks: NDArray[np.float64], link_prob: NDArray[np.float64]) -> None:
        """Refuse (..., n, n) networks that an observer's prior rules out, at any of these values of `link_prob`."""
        extremes = link_prob.min(), np.fmin.reduce(link_prob), np.fmax.reduce(link_prob)
        for chance in {None if math.isnan(each) else float(each) for each in extremes}:
            model = replace(self, link_prob=chance)
            if not model.allows(networks):
                raise ValueError(
                    "the observer would be sure and wrong, since a network is not one that it holds possible: widen "
                    f"strengths={list(self.strengths)} or link_prob={model.link_prob} to cover it"
                )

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
        return bool(on_levels and (len(possible) == self.n or np.isin((networks != 0).sum(-2), possible).all()))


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


_forms = lru_cache(maxsize=64)(Forms)


def _one_or_several(name: str, given: Any, most: float) -> float | tuple[float, ...]:
    options = distinct_options(name, given, lambda value: checks.positive(name, value, most))
    return options[0] if len(options) == 1 else options


def _checked_strengths(value: Any) -> tuple[float, ...]:
    strengths = checks.array("strengths", value)
    if strengths.ndim != 1 or not 2 <= len(set(strengths.astype(np.float32).tolist())) == len(strengths) <= 64:
        raise ValueError(f"strengths must be a list of 2 to 64 different numbers, such as [-1, 0, 1], not {value!r}")
    return tuple(checks.number("a strength", s, -MAX_STRENGTH, MAX_STRENGTH) for s in sorted(strengths.tolist()))
