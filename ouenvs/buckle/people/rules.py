"""The choice rules for ratings. A stream's answers are each trial's P(hidden cause), and then the two strengths."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from ouenvs.core.settings import Array
from ouenvs.fitting.model import Believer, ChoiceRule, Values
from ouenvs.fitting.parameters import Floats, Parameter
from ouenvs.fitting.trials import Block

_PLACES = (slice(0, -2), slice(-2, -1), slice(-1, None))
_MIDDLES, _LOWEST = np.array([0.5, 0, 0.5]), (0, -1, 0)  # of each kind's scale
_LEVEL_SPREADS = (0.25, 0.5, 0.25)  # between people, where a model is silent: a quarter of the scale
_NOISES = ("noise", "strength_noise", "strength_noise")
_RATING_STEPS = 8


class Gaussian(ChoiceRule):
    """An answer is the prediction plus Gaussian noise. Where the model is silent, it is the person's own level.

    That level is normally distributed between people, and integrated out in closed form.
    """

    parameters: ClassVar[Mapping[str, Parameter]] = {
        "noise": Parameter(0.15, 0.02, 0.8, "log", personal=True),
        "strength_noise": Parameter(0.15, 0.02, 1.5, "log"),
    }
    offset_spread, slope_spread = 0.0, 0.0

    def statistics(self, believer: Believer, values: Values) -> Floats:
        """(streams, kinds, 7): sums of 1, x, x², r, x r and r², and whether it is silent.

        x is the prediction less the scale's middle, and r is the answer less the prediction.
        """
        prediction, answers = believer.predict(values), believer.block.answers
        is_silent, counts = np.isnan(prediction), [answers.shape[1] - 2, 1, 1]
        middles, given = np.repeat(_MIDDLES, counts), ~np.isnan(answers)
        x = np.where(is_silent | ~given, 0, prediction - middles)
        r = np.where(given, answers - middles - x, 0)
        terms = np.array([given, x, x * x, r, x * r, r * r, is_silent])
        return (terms @ np.eye(3).repeat(counts, 0)).transpose(1, 2, 0)

    def log_likelihoods(
        self, blocks: Sequence[Block], statistics: Sequence[Floats], sets: csr_array, values: Mapping[str, Floats]
    ) -> Floats:
        whole = np.concatenate(statistics)
        sums = (sets @ whole.reshape(len(whole), -1)).reshape(-1, *whole.shape[1:]).transpose(2, 3, 0, 1)[..., None]
        logs: Floats = np.zeros(1)
        for kind in reversed(range(len(sums))):  # the strengths' part is the smaller
            is_alike = sums[kind, -1].all()  # silent at every setting of the model
            count, x, xx, r, xr, rr, is_silent = sums[kind, :, :, :1] if is_alike else sums[kind]
            count, variance = count[:, :1], np.maximum(values[_NOISES[kind]], 1e-6) ** 2
            penalty = count * np.log(2 * np.pi * variance)
            if is_silent.any() or self.offset_spread:
                # r = offset + slope × x + noise, with independent normal priors around 0 on the offset and the slope.
                a, b = np.where(is_silent > 0, _LEVEL_SPREADS[kind], self.offset_spread), self.slope_spread
                aa, ab, bb = variance + a * a * count, a * b * x, variance + b * b * xx
                determinant, ra, rb = aa * bb - ab * ab, a * r, b * xr
                rr = rr - (bb * ra * ra - 2 * ab * ra * rb + aa * rb * rb) / determinant
                penalty = penalty + np.log(determinant / variance**2)
            part = rr * (-0.5 / variance)
            part -= penalty / 2
            logs = np.add(logs, part, out=part if part.shape == np.broadcast_shapes(logs.shape, part.shape) else None)
        return logs if logs.shape[1] == whole.shape[1] else logs.repeat(whole.shape[1], 1)

    def sample(self, believer: Believer, values: Values, own: Values, rng: np.random.Generator) -> Array:
        """Within each scale, and on the trials in its nine steps."""
        answers = believer.predict(values)
        styles = np.random.default_rng(np.array(list(own.values())).view(np.uint64))  # fixed for a person
        for place, middle, lowest, level, noise in zip(
            _PLACES, _MIDDLES, _LOWEST, _LEVEL_SPREADS, _NOISES, strict=True
        ):
            x, (offset, slope) = answers[:, place] - middle, styles.standard_normal(2)
            mean = np.where(
                np.isnan(x), level * offset, self.offset_spread * offset + (1 + self.slope_spread * slope) * x
            )
            answers[:, place] = rng.normal(middle + mean, own[noise]).clip(lowest, 1)
        answers[:, :-2] = np.rint(answers[:, :-2] * _RATING_STEPS) / _RATING_STEPS
        return np.where(np.isnan(believer.block.answers), np.nan, answers)


class Scaled(Gaussian):
    """As `Gaussian`, but each person uses each scale in their own way, with an offset and a slope."""

    offset_spread, slope_spread = 0.2, 0.4
