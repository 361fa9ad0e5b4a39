"""The live local observer of a network with a hidden variable."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import IMPOSSIBLE
from ouenvs._simd.state import Field
from ouenvs._simd.vectors import Vec
from ouenvs.core.observer_kernel import observer_kernel
from ouenvs.core.settings import Array, Mask
from ouenvs.ou import live
from ouenvs.ou.hidden.live import BankObserver
from ouenvs.ou.hidden.posterior import HiddenPosterior
from ouenvs.ou.hidden.update import learn_banks
from ouenvs.ou.networks import to_links


@inline
def _learn(o: Any) -> tuple[Vec, Vec, Vec, Vec]:
    hidden = learn_banks(o)
    seen = live._learn(o)
    return hidden[0] + seen[0], hidden[1] + seen[1], hidden[2] + seen[2], hidden[3] + seen[3]


KERNEL = observer_kernel(_learn)


class LocalHiddenObserver(BankObserver, live.LiveObserver):
    """The local observer where there is a hidden variable: each link is judged as its effect's only one.

    So it judges the seen links as if nothing were hidden. After their factors comes one for each hidden link, whose
    options are `graphs.hidden`, filled up with impossible ones. Alone, a hidden link shows only its size.
    """

    judges = "local"
    _kernel = KERNEL

    @property
    def log_weights(self) -> Array:
        return self._joined(self._packing.read(self._stored), self._banks.read(self._banks.log_weights))

    @log_weights.setter
    def log_weights(self, weights: Array) -> None:
        self._packing.write(self._stored, weights[:, : -self.model.n])
        self._set_bank_weights(weights[:, -self.model.n :, : self.graphs.size])

    def prior(self) -> Array:
        return self._joined(super().prior(), self._bank_priors()[:, None])

    def posterior(self, lane: int = 0) -> HiddenPosterior:
        hidden = self._banks.read(self._banks.log_weights, np.array([lane]))[0]
        return HiddenPosterior(self.graphs, hidden, super().posterior(lane))

    def correct(self, lanes: NDArray[np.intp]) -> Mask:
        links = to_links(self.hypotheses.networks(self._log_weights_of(lanes).argmax(-1)))
        return self._is_right(lanes, links, self._banks.read(self._banks.log_weights, lanes).argmax(-1))

    def _joined(self, seen: Array, hidden: Array) -> Array:
        joined = np.pad(seen, ((0, 0), (0, self.model.n), (0, 0)), constant_values=IMPOSSIBLE)
        joined[:, -self.model.n :, : self.graphs.size] = hidden
        return joined

    def _fields(self) -> list[Mapping[str, Field]]:
        return [*super()._fields(), self._bank_fields()]
