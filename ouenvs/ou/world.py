"""A world of your own behind the sliders: other dynamics, or sensors."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ouenvs.core.settings import Array, Mask
from ouenvs.core.task import Task
from ouenvs.ou.dynamics import expected_value


class SliderWorld:
    """How the variables move and how they are seen. Subclass it, and give the class to any OU id as `world=`.

    Every array has the lanes as its first axis. The task draws the network, adds noise of size `sigma` to what
    `expected` gives, puts held variables where the hands are, and keeps all within ±`bound`. Rewards follow the true
    values. Observations, infos, observers and recordings get only what `sense` gives. The built-in observers go on
    assuming the paper's dynamics.

    Attributes:
        lanes: How many episodes run side by side.
        random: Draws that follow each lane's seed.

    Args:
        task: The task that it stands behind.
    """

    def __init__(self, task: Task) -> None:
        self._task, self.lanes, self.random = task, task.lanes, task.random

    @property
    def settings(self) -> Any:
        """The task's arguments. A number that differs by lane is a (lanes,) array there."""
        return self._task.settings

    @property
    def current(self) -> SimpleNamespace:
        """The task's adjustable arguments, such as `omega`, each a (lanes,) array."""
        return self._task.current

    def setup(self) -> None:
        """Make the arrays that you keep, once, with `self.lanes` rows."""

    def begin(self, lanes: Mask) -> None:
        """Start new episodes.

        Args:
            lanes: (lanes,) true where one starts. Leave the others as they are.
        """

    def expected(self, values: Array, network: Array) -> ArrayLike:
        """Where the variables go in a step, before noise. It is called once a step.

        Args:
            values: (lanes, n) the true values.
            network: (lanes, cause, effect) the strengths.

        Returns:
            (lanes, n) the mean of each variable's next value, if nobody holds it.
        """
        return expected_value(values, np.einsum("lc,lce->le", values, network), self.current.omega[:, None])

    def sense(self, values: Array) -> ArrayLike:
        """What the sensors show. It may be called more than once a step, and `random` then gives the same draws.

        Args:
            values: (lanes, n) the true values.

        Returns:
            (lanes, n) readings, which are then kept within ±`bound`.
        """
        return values
