"""What a picture or a text says of a world: its truth, an answer, or an observer's belief."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import NamedTuple, Self

import numpy as np

from ouenvs.core.task import slices
from ouenvs.drawing.scene import Array, Belief, spell
from ouenvs.ou.links import Lag
from ouenvs.ou.model import OUModel
from ouenvs.ou.networks import to_links
from ouenvs.ou.observer import belief_sizes

OF_LINKS, OF_VARIABLES = ("lags", "shapes"), ("omegas", "sigmas")
WORDS = {"lags": "lag ", "shapes": "", "omegas": "ω ", "sigmas": "σ "}
"""What stands before the name of an option of each detail."""
_TIE = 0.02  # a smaller lead in probability is no lead
_SIGNED = 0.75  # how probable two hidden links must be, with their signs, for these to be shown


class Claim(NamedTuple):
    """The place of an option in its list, or −1 if none leads; and its probability, or NaN outside a belief."""

    option: int
    chance: float = np.nan


@dataclass(frozen=True)
class Diagram:
    """A network with its details. Its links are those of `to_links`, and then any from the hidden variable.

    Attributes:
        n: The number of variables that are seen.
        strengths: (links,) the likeliest of each, or NaN where none leads.
        chances: (links,) their probabilities, or NaN outside a belief.
        signs: (links,) the likelier sign of each, or 0.
        weights: (links,) the probability of that sign.
        details: For `lags` and `shapes`, a claim for each seen link, given that it is there. For `omegas` and `sigmas`,
            one for each variable. Only those that can vary are here.
        options: The names of each detail's options.
    """

    n: int
    strengths: Array
    chances: Array
    signs: Array
    weights: Array
    details: Mapping[str, Sequence[Claim]] = field(default_factory=dict)
    options: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def known(cls, network: Array, parts: Mapping[str, Array], model: OUModel) -> Self:
        """An (n, n) network, with any other parts of a truth."""
        links, options = np.nan_to_num(np.append(to_links(network), parts.get("hidden_links", []))), option_names(model)
        details = {}
        for name, names in options.items():
            if (places := parts.get(f"{name[:-1]}_index")) is not None:
                places = to_links(places) if name in OF_LINKS else places
                details[name] = [Claim(int(place) if 0 <= place < len(names) else -1) for place in places]
        return cls(len(network), links, links * np.nan, np.sign(links), 1.0 * (links != 0), details, options)

    @classmethod
    def believed(cls, belief: Belief) -> Self:
        """A belief, read by the strengths, lags and shapes that its observer assumes."""
        model, options = belief.model, option_names(belief.model)
        parts = {name: belief.numbers[part] for name, part in slices(belief_sizes(model)).items()}
        levels = np.array(model.strengths)
        links, hidden = (parts[name].reshape(-1, len(levels)) for name in ("links", "hidden_links"))
        # The overall sign of the hidden links is a convention, so only those of two together say anything.
        is_signed = belief.observer != "local" and (np.maximum(*_by_sign(hidden, levels)) > _SIGNED).sum() > 1
        readings = _read(links, levels), (_read if is_signed else _read_sizes)(hidden, levels)
        details = {}
        for name, names in options.items():
            if len(joint := parts[name].reshape(-1, len(names))):
                best, chances = _leaders(joint / joint.sum(1, keepdims=True).clip(1e-9))
                details[name] = [*map(Claim, best.tolist(), chances.tolist(), strict=True)]
        strengths, chances, signs, weights = np.hstack(readings)
        return cls(model.n, strengths, chances, signs, weights, details, options)

    def guess(self, truth: Diagram) -> Self:
        """A belief's likeliest links, of which the hidden ones are mirrored if that is nearer to the truth."""
        strengths, hidden = self.strengths.copy(), slice(self.seen, None)
        is_unsigned = (self.signs == 0) & (np.arange(len(strengths)) >= self.seen)
        if self.has_hidden and truth.has_hidden:
            same, mirrored = (np.isclose(sign * strengths[hidden], truth.strengths[hidden]).sum() for sign in (1, -1))
            strengths[hidden] *= np.where(is_unsigned[hidden] | (same >= mirrored), 1, -1)
        signs, weights = np.sign(np.nan_to_num(strengths)) * ~is_unsigned, np.where(np.isnan(strengths), 0.3, 1)
        return replace(self, strengths=strengths, signs=signs, weights=weights * (strengths != 0))

    def agrees(self, truth: Diagram) -> tuple[Array, Array]:
        """Which seen links are right, and which hidden ones. A hidden link without a sign needs only its size."""
        count = min(len(self.strengths), len(truth.strengths))
        own, true = self.strengths[:count], truth.strengths[:count]
        right = np.isclose(own, true) | (self.signs[:count] == 0) & np.isclose(own, -true)
        return right[: self.seen], right[self.seen :]

    @property
    def seen(self) -> int:
        """How many links join variables that are seen."""
        return self.n * (self.n - 1)

    @property
    def has_hidden(self) -> bool:
        """Whether it has a hidden variable."""
        return len(self.strengths) > self.seen

    @property
    def is_plain(self) -> bool:
        """Whether arrows between the sliders say it all."""
        return not (self.details or self.has_hidden)

    @property
    def names(self) -> list[str]:
        """Of each link."""
        return link_names(self.n) + [f"hidden → {name}" for name in variable_names(self.n)] * self.has_hidden

    def strength_name(self, link: int) -> str:
        """A link's strength as a number with its sign, or "?"."""
        strength = self.strengths[link]
        sign = "±" if link >= self.seen and not self.signs[link] else "+" if strength > 0 else "−"
        return "?" if np.isnan(strength) else sign * bool(strength) + spell(abs(strength))

    def said(self, kinds: Sequence[str], owner: int) -> list[tuple[str, float]]:
        """Each detail of a link or a variable in words, with its probability. A link that may be absent has none."""
        if kinds == OF_LINKS and (owner >= self.seen or self.weights[owner] <= 0.5):
            return []
        claims = [(name, self.details[name][owner]) for name in kinds if name in self.details]
        return [
            (f"{WORDS[name] or 'shape '}?", np.nan)
            if option < 0
            else (WORDS[name] + self.options[name][option], chance)
            for name, (option, chance) in claims
        ]


def _read(rows: Array, levels: Array) -> Array:
    """(4, links) a diagram's strengths, chances, signs and weights, from (links, levels) probabilities."""
    (best, chances), (regular, inverted) = _leaders(rows), _by_sign(rows, levels)
    signs = np.where(abs(regular - inverted) < _TIE, 0, np.sign(regular - inverted))
    return np.array([np.where(best < 0, np.nan, levels[best]), chances, signs, np.maximum(regular, inverted)])


def _read_sizes(rows: Array, levels: Array) -> Array:
    """The same without signs. A size must also lead when shared among its signs, so that at a flat belief none does."""
    sizes, places, counts = np.unique(abs(levels), return_inverse=True, return_counts=True)
    by_size = rows @ np.eye(len(sizes))[places]
    best, chances = _leaders(by_size)
    best[best != _leaders(by_size / counts)[0]] = -1
    weights = by_size[:, sizes > 0].sum(1) / np.where(best < 0, 2, 1)
    return np.array([np.where(best < 0, np.nan, sizes[best]), chances, 0 * best, weights])


def _by_sign(rows: Array, levels: Array) -> tuple[Array, Array]:
    return rows[:, levels > 0].sum(1), rows[:, levels < 0].sum(1)


def _leaders(rows: Array) -> tuple[Array, Array]:
    """The place of each row's largest probability, or −1 for a tie; and that probability."""
    second, first = np.sort(np.pad(rows, ((0, 0), (1, 0))))[:, -2:].T
    return np.where(first - second < _TIE, -1, rows.argmax(1)), first.astype(float)


def option_names(model: OUModel) -> dict[str, list[str]]:
    """The options of each detail, in words."""
    numbers = {name: [f"{each:g}" for each in getattr(model, name)] for name in OF_VARIABLES}
    return {"lags": [*map(_lag_name, model.lags)], "shapes": [*map(_shape_name, model.shapes)], **numbers}


def _lag_name(lag: Lag) -> str:
    if isinstance(lag, int):
        return str(lag)
    return f"{lag[0]}–{lag[-1]}" if lag[-1] - lag[0] < len(lag) else "&".join(map(str, lag))


def _shape_name(shape: str) -> str:
    """A user's function goes by its own name, without its file."""
    source, _, name = shape.rpartition(":")
    if source in ("above", "near"):
        return f"{source} {name.replace('-', '−')}"
    return name.rpartition(".")[2].partition("#")[0]


def variable_names(n: int) -> list[str]:
    """X, Y and Z as in the paper; a larger network goes on with A, B, C."""
    return list("XYZABCDEFGHIJKLMNOPQRSTUVW"[:n]) if n <= 26 else [str(i) for i in range(n)]


def link_names(n: int) -> list[str]:
    """In the order of `to_links`."""
    return [f"{cause} → {effect}" for cause, effect in permutations(variable_names(n), 2)]


def strength_names(strengths: tuple[float, ...]) -> list[str]:
    """The paper's three words where they fit, and otherwise numbers."""
    return ["inverted", "none", "regular"] if np.sign(strengths).tolist() == [-1, 0, 1] else [*map(spell, strengths)]
