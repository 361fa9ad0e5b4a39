"""What each move is expected to teach where links have lags or shapes, or where ω or σ is unknown."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs.core.settings import Array
from ouenvs.ou.dynamics import options_of
from ouenvs.ou.gain.outlook import LEAST_LOG_WEIGHT, Outlook, hand_reach, seen_share
from ouenvs.ou.observer import SliderObserver


class RichGain:
    """`ExpectedGain`, for any kinds of link and any observer, in NumPy.

    An effect's mean step is linear in its *inputs*: each cause in each form, and its own value. A configuration gives
    their coefficients, so the posterior's covariance of those gives the variance V of the step for any inputs. The step
    then tells about ½ ln((1 + V / σ²) (1 + 2 Var ln σ)) nats. A hold is credited with what it adds to this once for
    each lag, when it has passed through that lag, as if all values stood still after the coming step.

    Arrays are indexed by f for factors, s for a factor's variables (its causes and then its effect), a and b for forms,
    p for positions, and l for lanes.
    """

    def __init__(self, observer: SliderObserver, extents: Array) -> None:
        self.observer, hypotheses = observer, observer.hypotheses
        model, size = hypotheses.model, hypotheses.size
        self.variables = np.column_stack([hypotheses.causes, hypotheses.effects])
        self.shape = (self.variables.shape[1], model.forms.count)
        self.shapes = replace(model, lags=(1,)).forms
        inputs = int(np.prod(self.shape))
        mend = "use fewer lags or shapes, a lower max_parents, or observer='local'"
        checks.fits_in_memory(f"looking ahead on {model.n} variables", 4 * inputs**2 * (size + 4096 * model.n), mend)

        omega, sigma = np.divmod(hypotheses.pair, len(model.sigmas))
        coefficients = np.zeros((*self.shape, size), np.float32)
        slot, level, form = np.unravel_index(hypotheses.members, (self.shape[0], len(model.levels), self.shape[1]))
        coefficients[slot, form, np.arange(size)] = np.take(model.levels, level)
        coefficients[-1, 0] = -1  # where the absent links went, too
        coefficients *= np.take(model.omegas, omega) / np.mean(model.omegas)
        self.coefficients = flat = coefficients.reshape(inputs, size)
        self.products = (flat[:, None] * flat).reshape(-1, size)
        log_sigma = np.log(np.take(model.sigmas, sigma) / np.mean(model.sigmas), dtype=np.float32)
        self.log_sigma = np.stack([log_sigma, log_sigma**2])

        self.ages = [np.atleast_1d(lag) - 1 for lag in model.lags]
        self.waits = sorted({int(ages.max()) + 1 for ages in self.ages})
        self.extents = np.array([1] if model.shapes == ("linear",) else extents, np.float32)
        self.by_variable = (self.variables == np.arange(model.n)[:, None, None]).astype(np.float32)

    def outlook(self, chosen: NDArray[np.intp] | slice, stride: float, limit: float, placed: Array | None) -> Outlook:
        """As in `ExpectedGain`."""
        model, current, effects = self.observer.model, self.observer.current, self.variables[:, -1]
        options = (options_of(model, current, name).mean(1) for name in ("omega", "sigma"))
        omega, sigma, bound = (
            np.broadcast_to(each, self.observer.lanes)[chosen].astype(np.float32) for each in (*options, current.bound)
        )
        recent = np.ascontiguousarray(self.observer._recent_values()[chosen].T, np.float32) / bound
        log_weights = np.ascontiguousarray(self.observer.log_weights[chosen].transpose(1, 2, 0), np.float32)
        log_weights = log_weights - log_weights.max(1, keepdims=True)
        n, lanes, factors, values = model.n, len(bound), len(effects), recent[: model.n]
        if placed is not None:
            is_settled = ~np.isnan(placed[chosen].T)
            values[is_settled] = placed[chosen].T[is_settled]
            log_weights = np.where(is_settled[effects, None] & (log_weights < 0), LEAST_LOG_WEIGHT, log_weights)
        weights = np.exp(np.maximum(log_weights, LEAST_LOG_WEIGHT))
        total = weights.sum(1)
        weights /= total[:, None]
        mean = (self.coefficients @ weights).reshape(factors, *self.shape, lanes)
        covariance = (self.products @ weights).reshape(factors, *self.shape, *self.shape, lanes)
        covariance -= mean[:, :, :, None, None] * mean[:, None, None]
        within = np.einsum("fsasbl->fsabl", covariance)
        log_sigma, square = (self.log_sigma @ weights).swapaxes(0, 1)[:, :, None, None]
        precision, about_sigma = bound / sigma * np.exp(-log_sigma), np.log1p(2 * np.maximum(square - log_sigma**2, 0))

        def per_effect(array: Array) -> Array:
            return array.reshape(n, -1, lanes).sum(1)

        def shaped(shares: Array) -> Array:
            """(..., shapes, lanes) from (..., lanes)."""
            passed = self.shapes.inputs(shares.reshape(-1, lanes) * bound, bound).swapaxes(1, 2) / bound
            return passed.reshape(*shares.shape[:-1], -1, lanes).astype(np.float32)

        def nats(variance: Array, aim: Array) -> Array:
            about_mean = np.log1p(np.minimum(omega * precision, 1e10) ** 2 * np.maximum(variance, 0))
            return 0.5 * (about_mean + about_sigma) * seen_share(aim, precision)

        def step(wait: int, own: Array) -> tuple[Array, Array, Array]:
            """After `wait` steps at these values: a step's variance, aim and covariance with each coefficient."""
            timeline = np.concatenate([shaped(own)[None], past])
            by_lag = [timeline[np.maximum(ages + 1 - wait, 0)].mean(0) for ages in self.ages]
            inputs = np.concatenate(by_lag, 1)[self.variables]
            inputs[:, -1] = own[effects, None]
            along = np.einsum("fsatbl,ftbl->fsal", covariance, inputs)
            variance, pull = ((each * inputs).sum((1, 2), keepdims=True) for each in (along, mean))
            return variance, own[effects, None, None] + omega * pull, along

        past = shaped(recent.reshape(-1, n, lanes))
        unsure, aim, _ = step(0, values)
        now = per_effect(nats(unsure, aim))
        # Each of the local observer's factors has the effect's own decay, which must count once.
        decay = omega * mean[:, -1, 0] * values[effects] * (1 - n / factors)
        drifted = np.clip(values + per_effect(aim[:, 0, 0] - values[effects] - decay), -1, 1)

        farthest = np.minimum(hand_reach(current)[chosen], stride, dtype=np.float32)
        positions = np.concatenate([self.extents, -self.extents]) * limit
        held = np.clip(positions[:, None], (values - farthest)[:, None], (values + farthest)[:, None])
        change, gains = shaped(held) - shaped(drifted)[:, None], np.zeros_like(held)
        for wait in reversed(self.waits):  # the soonest comes last, and so stays for the links' figures
            unsure, aim, along = step(wait, drifted)
            shift = np.concatenate([change * np.float32((ages < wait).mean()) for ages in self.ages], 2)[self.variables]
            shift[:, -1] = (held - drifted[:, None])[effects, :, None] * (wait == self.waits[0])
            slope = 2 * along[:, :, None] + np.einsum("fsabl,fspbl->fspal", within, shift)
            aims = aim + omega * (mean[:, :, None] * shift).sum(3)
            aims[:, -1] += shift[:, -1, :, 0]
            base = nats(unsure, aim)
            gains += np.tensordot(self.by_variable, nats(unsure + (slope * shift).sum(3), aims) - base, 2)

        following, gains = per_effect(base), (gains - now[:, None]).reshape(2 * n, -1, lanes)
        scores = np.zeros((2 * n + 1, lanes), np.float32)
        scores[:-1], aims = gains.max(1), positions.reshape(2, -1)[np.arange(2 * n)[:, None] % 2, gains.argmax(1)]
        scores += now.sum(0) + following.sum(0)
        variance = np.maximum(within.sum((2, 3)), 0)
        alignment = along.sum(2) / np.sqrt(variance * np.maximum(unsure[:, 0], 0) + 1e-9)
        means, variances, alignments = (
            each[:, :-1].reshape(n, n - 1, lanes) for each in (mean.sum(2), variance, alignment)
        )
        doubt = np.log(per_effect(total - 1) + 1e-6)
        return Outlook(scores, scores.argmax(0), now, following, doubt, means, variances, alignments, aims)
