"""The live normative observer of a network with a hidden variable, and what the local one shares with it."""

from collections.abc import Mapping
from functools import cached_property
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.functions import IMPOSSIBLE
from ouenvs._simd.state import Field, Lanes, Scratch, tile_count
from ouenvs._simd.vectors import WIDTH
from ouenvs.core.settings import Array, Mask, compact, for_each_lane
from ouenvs.ou.hidden.bank import Banks
from ouenvs.ou.hidden.graphs import SMALLER, Graphs, whole_graphs
from ouenvs.ou.hidden.kalman import check_room
from ouenvs.ou.hidden.posterior import HiddenPosterior
from ouenvs.ou.hidden.update import KERNEL, update_fields
from ouenvs.ou.hypotheses import Hypotheses, hypotheses
from ouenvs.ou.likelihood import ou_draws
from ouenvs.ou.live import LiveObserver
from ouenvs.ou.networks import to_links
from ouenvs.ou.observer import SliderObserver, belief_sizes
from ouenvs.ou.truth import HIDDEN, part


class BankObserver(SliderObserver):
    """An observer with banks of Kalman filters for the hidden variable, in float32."""

    @cached_property
    def graphs(self) -> Graphs:
        """The graphs in each bank."""
        return whole_graphs(self.model, self.judges)

    @property
    def filters(self) -> Array:
        """(2, lanes, banks, graphs) the mean and variance of the hidden variable under each graph, in units of σ.

        A planner that sets `log_weights` sets these with them.
        """
        return np.stack([self._banks.read(self._banks.means), self._banks.read(self._banks.variances)])

    @filters.setter
    def filters(self, filters: Array) -> None:
        self._banks.write(self._banks.means, filters[0])
        self._banks.write(self._banks.variances, filters[1])

    def true_options(self, truth: Array) -> None:  # type: ignore[override]
        return None  # the network alone does not say

    def _check(self, current: SimpleNamespace) -> None:
        super()._check(current)
        current = compact(current)
        check_room(current.omega, current.sigma, current.bound)

    def _bank_fields(self) -> dict[str, Field]:
        graphs = self.graphs
        places = tile_count(graphs.network_count) * WIDTH * len(graphs.hidden)
        checks.fits_in_memory(
            f"{self.lanes:,} {self.judges} observers of {self.model.n} variables and a hidden one",
            (12 * self.lanes * graphs.banks + 24) * places,
            "use fewer environments" + f", or {SMALLER.removeprefix('use ')}" * (self.judges == "normative"),
        )
        self._banks, self._log_total = Banks(graphs, self.lanes, np.float32), Lanes(self.lanes, graphs.banks, float)
        self._tile_cost += graphs.banks * (50 * places + 1000)
        return update_fields(self._banks, self._log_total)

    def _bank_priors(self) -> Array:
        """(lanes or 1, graphs)."""
        return for_each_lane(compact(self.current).link_prob, self.graphs.prior)

    def _set_bank_weights(self, weights: Array) -> None:
        weights = np.maximum(weights - weights.max(-1, keepdims=True), IMPOSSIBLE)
        self._banks.write(self._banks.log_weights, weights, IMPOSSIBLE)
        self._log_total.write(np.log(np.exp(weights).sum(-1)))

    def _is_right(self, lanes: NDArray[np.intp], links: Array, graphs: NDArray[np.intp]) -> Mask:
        """Seen `links` and then the hidden links of (lanes, banks) `graphs`, against the truth or its mirror."""
        n, strengths, choice = self.model.n, self.model.strengths, graphs % len(self.graphs.hidden)
        rows = self.shared.truth.take(lanes)
        hidden = rows[:, part(0, n, HIDDEN) :] if rows.shape[1] > n * n else np.zeros((len(lanes), n))
        truth = np.hstack([to_links(rows[:, : n * n].reshape(-1, n, n)), hidden])
        truth = np.take(strengths, np.abs(truth[..., None] - strengths).argmin(-1))
        best = self.graphs.hidden[choice]
        same, mirror = (sign * best == truth[:, -n:].reshape(best.shape) for sign in (1, -1))
        is_nearer = self.graphs.mirrored[choice] & (mirror.sum(-1) > same.sum(-1))
        return np.hstack([links == truth[:, :-n], np.where(is_nearer[..., None], mirror, same).reshape(-1, n)])

    def _adjustable_fields(self) -> dict[str, Field]:
        current = compact(self.current)
        dynamics = np.column_stack(np.broadcast_arrays(current.omega, current.sigma, current.bound))
        priors = for_each_lane(current.link_prob, self.graphs.log_priors)
        own = {"dynamics": Lanes.holding(dynamics, np.float64), "graph_priors": Lanes.holding(priors)}
        return super()._adjustable_fields() | own


class HiddenObserver(BankObserver):
    """The normative observer where there is a hidden variable.

    It has one factor, whose options are the whole `graphs`. Its belief is `links` and then `hidden_links`, and
    `correct` asks about the links in the same order.
    """

    _kernel = KERNEL
    _take_evidence = LiveObserver._take_evidence

    @property
    def hypotheses(self) -> Hypotheses:
        """There are none of this kind: see `graphs`."""
        raise ValueError(
            "this needs a posterior with a factor for each effect, and a hidden variable ties the effects together: "
            "have the observer ignore it, with assumed={'hidden': 0}"
        )

    @property
    def log_weights(self) -> Array:
        return self._banks.read(self._banks.log_weights)

    @log_weights.setter
    def log_weights(self, weights: Array) -> None:
        self._set_bank_weights(weights)

    def prior(self) -> Array:
        priors = self._bank_priors()
        return priors if len(priors) == 1 else priors[:, None]

    def posterior(self, lane: int = 0) -> HiddenPosterior:
        return HiddenPosterior(self.graphs, self._log_weights_of(np.array([lane]))[0])

    def correct(self, lanes: NDArray[np.intp]) -> Mask:
        best = self._log_weights_of(lanes).argmax(-1)
        return self._is_right(lanes, self.graphs.links(best[:, 0] // len(self.graphs.hidden)), best)

    def _log_weights_of(self, lanes: NDArray[np.intp]) -> Array:
        return self._banks.read(self._banks.log_weights, lanes)

    def _fields(self) -> list[Mapping[str, Field]]:
        ou_draws(hypotheses(self.model, "local"), self.settings.parameters)  # refuses "uncertain"
        self.low = np.zeros(sum(belief_sizes(self.model).values()), np.float32)
        n = self.model.n
        return [self._bank_fields(), {"n": n, "recent": Lanes(self.lanes, n), "belief": Scratch(len(self.low))}]
