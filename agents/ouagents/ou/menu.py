"""A short list of holds that suits a world, and how far ahead they matter in it."""

import numpy as np

from ouagents.ou.sliders import JUMP, SliderReader


class Menu:
    """Move 0 watches. Each other move holds one variable, and heads for a position with a stride.

    Attributes:
        moves: (3, moves) each one's variable, or −1; and its position and its stride, as shares of the bound.
        variables: The first of those rows, as integers.
        kept: Each move as a plan for `Forecaster.run`, in which it is kept up.
        once_and_kept: Each move as a plan that makes it once and then watches; and then those of `kept`.
        steps: How far to look ahead.
    """

    def __init__(self, reader: SliderReader) -> None:
        settings, has_band, holdable = reader.env.task.lane_settings.made, "band" in reader.parts, reader.holdable
        is_taught = reader.teaches and reader.outer is not None and reader.outer.settings.observer == "local"
        is_remote = len(holdable) < settings.n
        if has_band or settings.move_cost > 0:
            strides = (0.07, JUMP) if has_band else (0.14, 0.25, 0.45)
            ways: list[tuple[float, float]] = [(0, 0.0), *((side, stride) for side in (-1, 1) for stride in strides)]
        elif settings.shapes != ("linear",):
            ways = [(position, JUMP) for position in (-1, -0.6, -0.3, 0, 0.3, 0.6, 1)]
        else:
            count = 5 if settings.hidden or is_remote or is_taught else 2
            ways = [(position, JUMP) for position in np.linspace(-1, 1, count)]
        self.moves = np.array([(-1, 0, 0), *((i, *way) for i in holdable for way in ways)], np.float32).T
        self.variables = self.moves[0].astype(np.intp)
        self.kept = self.moves[:, None, None, None]
        once = np.concatenate([self.kept, np.full_like(self.kept, -1)], 2)
        self.once_and_kept = np.concatenate([once, self.kept.repeat(2, 2)], -1)
        limits = settings.hand_speed, settings.hold_cost, settings.move_cost, settings.hold_budget, settings.switch_prob
        steps = 20 if is_remote else 12 if any(limits) else 7
        self.steps = min(steps + settings.forms.longest_lag - 1, 64)
