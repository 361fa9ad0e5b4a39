"""Running an observer's NumPy methods, and summing its posterior up for the kernel that pays."""

from typing import TYPE_CHECKING

import numpy as np

from ouenvs._simd.state import Field, Lanes, Scratch
from ouenvs.core.noise import AFTER_STEP, AT_BEGINNING, Noise
from ouenvs.core.numpy_rules import given_by
from ouenvs.core.settings import Array

if TYPE_CHECKING:
    from ouenvs.core.observer import Observer

_LOG_ZERO = -1e30  # finite, so that products and differences of it give no NaN


def normalised(log_weights: Array) -> Array:
    """Log probabilities over the last axis. Lanes vary fastest in memory, where sums over short axes are quick."""
    logs = np.maximum(log_weights, _LOG_ZERO, dtype=float, order="F")
    logs -= logs.max(-1, keepdims=True)
    logs -= np.log(_exp(logs).sum(-1, keepdims=True))
    return logs


def _exp(logs: Array) -> Array:
    """Floored, since underflow is slow."""
    floored = np.maximum(logs, -100)
    return np.exp(floored, out=floored)


class NumpyLearning:
    """Stands in for an observer's compiled program, with the same `run`.

    Attributes:
        fed: The evidence, where it is fed by hand and not read from the task.
        before: The last evidence that each lane took in.
    """

    def __init__(self, observer: "Observer") -> None:
        self.observer, lanes = observer, observer.lanes
        self.fed: dict[str, Array] | None = None
        self.before: dict[str, Array] = {}
        self._summary = Lanes(lanes, 4, np.float64)
        observer.random = Noise(lanes)
        observer.setup()
        if np.ndim(prior := observer.prior()) not in (2, 3):
            raise ValueError(f"{observer.prior.__qualname__} must give (factors, options), not {np.shape(prior)}")
        self._shape = (lanes, *np.shape(prior)[-2:])
        observer._log_weights = normalised(self._prior())
        observer.low = np.zeros(np.size(observer.belief(np.exp(observer._log_weights))) // lanes, np.float32)
        if observer.settings.gain == "truth" and observer.true_options(observer._task.truth()) is None:
            raise ValueError(f"gain='truth' needs {type(observer).__name__}.true_options(truth)")

    def fields(self) -> dict[str, Field]:
        """What the paying kernel reads. The belief is written here, not there."""
        return {"summary": self._summary, "belief": Scratch(0), "belief_size": 0}

    def run(self, order: int, obs: Array, scores: Array, ends: Array) -> None:
        observer, random = self.observer, self.observer.random
        began, stepped = observer.shared.began.flat.copy(), observer.shared.stepped.flat.copy()
        now, last = self.fed or observer._task._latest_evidence(), observer._log_weights
        random.step.flat[:] = np.where(began, 0, random.step.flat + stepped)
        if stepped.any():
            observer.stepped = stepped
            random._use(AFTER_STEP)
            new = np.maximum(np.asarray(observer.learn(last.copy("F"), self.before, now), float), _LOG_ZERO)
            observer._log_weights = normalised(given_by(observer.learn, new, self._shape, stepped))
            observer._log_weights[~stepped] = last[~stepped]
        if began.any():
            observer._log_weights[began] = normalised(self._prior()[began])
            random._use(AT_BEGINNING)
            observer.begin(began, now)
            observer._log_weights[began] = normalised(observer._log_weights[began])
        moved = began | stepped
        self.before = {name: np.where(moved, new.T, self.before.get(name, new).T).T for name, new in now.items()}

        logs = observer._log_weights
        probabilities = _exp(logs)
        belief = given_by(observer.belief, observer.belief(probabilities), (len(logs), len(observer.low)))
        obs.reshape(len(logs), -1)[:, observer.offset :] = belief.clip(0, 1)
        summary = np.zeros((len(logs), 4), order="F")
        summary[:, 0], summary[:, 1] = (
            -np.einsum("lfk,lfk->l", probabilities, np.maximum(logs, -100)),
            logs.max(2).sum(1),
        )
        if observer.settings.gain == "surprise":
            summary[:, 2] = ((probabilities > 1e-40) * probabilities * (logs - last)).sum((1, 2))
        if observer.settings.gain == "truth" and self.fed is None:
            options = given_by(observer.true_options, observer.true_options(observer._task.truth()), logs.shape[:2])  # type: ignore[arg-type]
            summary[:, 3] = np.take_along_axis(logs, options[..., None], 2).sum((1, 2))
        self._summary.write(summary)
        observer.program.run(order, obs, scores, ends)

    def _prior(self) -> Array:
        return np.broadcast_to(np.asarray(self.observer.prior()), self._shape)
