"""Running a task's NumPy methods around its kernel, and checking what they give back."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ouenvs.core.noise import AFTER_STEP, AT_BEGINNING, BEFORE_STEP, SHOWING
from ouenvs.core.rows import REWARD, STEP, TERMINATED
from ouenvs.core.settings import Array, Mask

if TYPE_CHECKING:
    from ouenvs.core.task import Task


class NumpyRules:
    """Stands in for a task's compiled program, with the same `run`.

    Attributes:
        part_sizes: The length of each part that `observe` adds.
        evidence: What the task's own `evidence` last gave, or nothing if it is the built-in one.
    """

    def __init__(self, task: "Task") -> None:
        from ouenvs.core.task import Task

        self.task, self._gives_evidence = task, type(task).evidence is not Task.evidence
        self.evidence: dict[str, Array] = {}
        if type(task).observe is not Task.observe:  # it may read what only `begin` makes
            task.begin(np.ones(task.lanes, bool))
        with np.errstate(all="ignore"):
            self.part_sizes = {name: np.size(part) // task.lanes or 1 for name, part in task.observe().items()}

    def run(
        self, order: int, stride: int, actions: Array, obs: Array, scores: Array, ends: Array, *written: Array
    ) -> bool:
        task, lanes, random = self.task, self.task.lanes, self.task.random
        if order == STEP:
            if np.isnan(actions).any():
                return False
            random._use(BEFORE_STEP)
            actions = np.clip(actions, -1, 1).reshape(lanes, -1)
            actions = np.ascontiguousarray(given_by(task.act, task.act(actions), actions.shape), np.float32)
            task._before_kernel()
        task.program.run(order, stride, actions, obs, scores, ends, *written)
        if order == STEP:
            random._use(AFTER_STEP)
            task.advance(actions)
            self._pay(actions, scores.reshape(-1, lanes)[REWARD], ends.reshape(-1, lanes)[TERMINATED])
        if task.shared.began.flat.any():
            random._use(AT_BEGINNING)
            task.begin(task.shared.began.flat.copy())
        obs = obs.reshape(lanes, -1)
        task._after_rules(obs, written[0].reshape(len(written[0]), lanes))
        random._use(SHOWING)
        for name, part in task.observe().items():
            size = self.part_sizes[name]
            shape = (lanes, size) if np.ndim(part) > 1 or size > 1 else (lanes,)
            obs[:, task.observation_parts[name]] = given_by(task.observe, part, shape).reshape(lanes, size)
        if self._gives_evidence:
            self.evidence = {
                name: given_by(task.evidence, series, (lanes, *np.shape(series)[1:2])).copy()
                for name, series in task.evidence().items()
            }
        return True

    def _pay(self, actions: Array, reward: Array, terminated: Mask) -> None:
        task, shared, stepped = self.task, self.task.shared, self.task.shared.stepped.flat
        reward += np.where(stepped, given_by(task.reward, task.reward(actions), reward.shape, stepped), 0)
        stops = stepped & ~terminated & given_by(task.terminated, task.terminated(), reward.shape).astype(bool)
        if stops.any():
            reward += stops * shared.due.flat
            terminated |= stops
            shared.ended.flat[:] |= stops


def given_by(method: Any, result: ArrayLike, shape: tuple[int, ...], lanes: Mask | None = None) -> Array:
    """What a user's method returned, as an array of this shape with finite numbers in the `lanes` that count."""
    array = np.asarray(result)
    if array.dtype.kind not in "biuf" or array.shape not in (shape, ()):
        found = f"shape {array.shape}" if array.dtype.kind in "biuf" else f"{result!r:.60}"
        raise ValueError(f"{method.__qualname__} must give numbers of shape {shape}, lanes first, but gave {found}")
    array = array if array.shape == shape else np.full(shape, array)
    if (
        array.dtype.kind == "f"
        and not np.isfinite(array).all()
        and (lanes is None or not np.isfinite(array[lanes]).all())
    ):
        raise ValueError(f"{method.__qualname__} gave NaN or infinity")
    return array
