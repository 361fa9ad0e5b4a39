"""The expected gain of each move, in any world."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs.core.observer import Observer
from ouenvs.ou.gain.outlook import JUMP, Outlook
from ouenvs.ou.gain.plain import PlainGain
from ouenvs.ou.gain.rich import RichGain
from ouenvs.ou.live import LiveObserver
from ouenvs.ou.observer import SliderObserver


class ExpectedGain:
    """Works out what each move would teach an observer, from its belief and the last values that it has seen.

    If the belief leaves the mean of an effect's next value with variance V, a step tells about ½ ln(1 + V / σ²) nats
    about its causes. A held value acts only on later steps, and the held variable's own step tells nothing.

    Args:
        observer: An observer of the sliders, built in or your own, which takes there to be no hidden variable.
        extents: Where links have shapes, a hold need not teach most at the bound. It is tried at these shares of the
            farthest position.
    """

    def __init__(self, observer: Observer, extents: ArrayLike = (1, 0.8, 0.6, 0.4, 0.2, 0)) -> None:
        if not isinstance(observer, SliderObserver) or observer.model.hidden:
            raise ValueError("expected gains need an observer of the sliders that takes there to be no hidden variable")
        self._gain: PlainGain | RichGain
        if isinstance(observer, LiveObserver) and observer.model.forms.is_plain and observer.hypotheses.pairs == 1:
            self._gain = PlainGain(observer)
        else:
            self._gain = RichGain(observer, checks.array("extents", extents).ravel())
        self._shape, settings = (observer.lanes, observer.model.n), observer._task.lane_settings.made
        self._out_of_reach = None if settings.holdable is None else np.flatnonzero(~settings.can_hold.repeat(2))

    def outlook(
        self,
        lanes: NDArray[np.intp] | slice = slice(None),
        stride: float = JUMP,
        limit: float = 1,
        held: ArrayLike | None = None,
    ) -> Outlook:
        """Weigh the moves, as the observer's belief is now.

        Args:
            lanes: Which of the observer's lanes to look at.
            stride: The longest move, as a share of the bound. `hand_speed` limits it too.
            limit: The farthest position, likewise.
            held: (the observer's lanes, n) where other hands will put variables, as shares of the bound; NaN elsewhere.
                Those variables are taken to be there already, and to teach no more.

        Returns:
            Each move's score, and the figures behind it.
        """
        holds: Any = held if held is None else np.ascontiguousarray(held, np.float32)
        if holds is not None and holds.shape != self._shape:
            raise ValueError(f"held must have shape {self._shape}, not {holds.shape}")
        outlook = self._gain.outlook(lanes, stride, limit, holds)
        if self._out_of_reach is not None:
            outlook.scores[self._out_of_reach] = outlook.scores[-1]
            outlook.scores.argmax(0, out=outlook.best)
        return outlook
