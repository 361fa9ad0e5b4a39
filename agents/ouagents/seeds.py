"""Seeds for evaluation and for training, which never meet.

Lane i of a vector env seeded with s is seeded with s + i, so seeds 0 and 1 would share all lanes but one. Here a
user's seed is spread with `SeedSequence` first. Evaluation then takes seeds from 2**63 up, and training from below.
"""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks

_EVALUATION, _TRAINING, _POLICY = range(3)


def _spread(seed: int, count: int, *purpose: int) -> NDArray[np.uint64]:
    sequence = np.random.SeedSequence(checks.integer("seed", seed), spawn_key=purpose)
    return np.asarray(sequence.generate_state(count, np.uint64), np.uint64)


def evaluation_seeds(seed: int, episodes: int) -> NDArray[np.uint64]:
    """One for each episode. A longer list begins with the shorter one."""
    return _spread(seed, episodes, _EVALUATION) | np.uint64(2**63)


def training_seed(seed: int, done: int) -> int:
    """The first lane's seed, for a run that has `done` steps behind it."""
    return int(_spread(seed, 1, _TRAINING, done)[0]) >> 2


def policy_seed(seed: int, first_episode: int) -> int:
    """For a policy's own random choices in one batch."""
    return int(_spread(seed, 1, _POLICY, first_episode)[0])


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and torch, which others' policies draw from; then restore them."""
    torch, word = sys.modules.get("torch"), int(_spread(seed, 1, _POLICY)[0])
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        random.seed(word)
        np.random.seed(divmod(word, 2**32))
        for generator in (torch.default_generator, *torch.cuda.default_generators) if torch else ():
            restore.callback(generator.set_state, generator.get_state())
            generator.manual_seed(word)
        yield
