"""The compiled part of every observer: how a change of belief turns into a gain, a reward and an ending."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import LN2, exp
from ouenvs._simd.layout import write_matrix
from ouenvs._simd.memory import Numbers, load_first, store_first
from ouenvs._simd.program import at, named_after
from ouenvs._simd.vectors import WIDTH, Vec, any_lane, doubles, floats, where
from ouenvs.core.rows import ENTROPY, GAIN, RESTART, REWARD, TERMINATED

GAINS = ("entropy", "surprise", "truth", "confidence")
SURPRISE_GAIN, TRUTH_GAIN, CONFIDENCE_GAIN = range(1, 4)
ARGUMENTS = (int, np.float32, float, bool)


def observer_kernel(learn: Callable[..., Any]) -> Any:
    """Build the kernel of an observer around its rule.

    `learn(o)` takes in one tile's evidence and fills the rows `o.belief`. It returns, in nats, the posterior's
    entropy, the log probability of its best structure, its KL divergence from the last one, and the log
    probability of the truth. It must leave lanes that neither began nor stepped exactly as they were.
    """

    def kernel(header: Any, order: int, obs: Numbers, scores: Numbers, ends: Numbers) -> None:
        for tile in range(at(header, 0).first, at(header, 0).last):
            o, start = at(header, tile), tile * WIDTH
            count, began, stepped = min(WIDTH, o.lanes - start), o.began[0], o.stepped[0]
            if order == RESTART and not any_lane(began):
                continue
            entropy, best, surprise, truth = learn(o)
            progress = doubles(truth if o.gain_kind == TRUTH_GAIN else -entropy)
            gain = doubles(max(surprise, 0.0)) if o.gain_kind == SURPRISE_GAIN else progress - o.progress[0]
            gain = doubles(exp(floats(best))) if o.gain_kind == CONFIDENCE_GAIN else gain * (1 / LN2)
            gain = where(stepped, gain, 0.0)
            o.progress[0] = progress

            reward, terminated = scores + REWARD * o.lanes + start, ends + TERMINATED * o.lanes + start
            was_over = load_first(terminated, count)
            stops = stepped & (best >= o.log_stop[0]) & ~was_over
            o.ended[0] |= stops
            store_first(terminated, count, was_over | stops)
            store_first(reward, count, load_first(reward, count) + where(stops, o.due[0], 0.0) + o.weight[0] * gain)
            store_first(scores + GAIN * o.lanes + start, count, gain)
            store_first(scores + ENTROPY * o.lanes + start, count, doubles(max(entropy, 0.0)) * (1 / LN2))
            write_matrix(o.belief, o.belief_size, count, obs + start * o.stride + o.offset, o.stride)

    return named_after(learn, kernel)


@inline
def _as_given(o: Any) -> tuple[Vec, Vec, Vec, Vec]:
    return o.summary[0], o.summary[1], o.summary[2], o.summary[3]


KERNEL = observer_kernel(_as_given)
"""For an observer that learns in NumPy, and writes the four results to the rows `summary`."""
