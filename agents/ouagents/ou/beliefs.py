"""What a planning policy believes of an OU world: its observers, the worlds that it imagines, and its forecasts."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

import ouenvs
from ouagents.ou.sliders import SliderReader, choose, lanes_last, recent_columns, watch_sliders
from ouagents.policies.policy import Array
from ouagents.policies.scripted import ALL, Lanes, of_lanes

_MOST_TAUGHT = 20_000  # configurations of a variable's causes, past which a teacher keeps no normative observer


class Shortlist:
    """A belief narrowed to the networks that the task is known to draw from, where it lists a few that are possible.

    It applies in the paper's world alone, where a network is one hypothesis and stays as it was drawn.
    """

    MOST = 64

    def __init__(self, observer: ouenvs.SliderObserver, settings: ouenvs.SliderSettings) -> None:
        self.observer, listed = observer, None if settings.features or observer.model.features else settings.listed
        self.applies = listed is not None and len(listed) <= self.MOST and observer.model.allows(listed)
        self._prior_of: object = None
        if listed is not None and self.applies:
            self.networks = listed
            self.places = np.array([observer.hypotheses.configurations(network) for network in listed]).T[..., None]

    def log_weights(self) -> Array:
        """(networks, lanes), the largest in each lane being 0."""
        if self._prior_of is not self.observer.current:
            self._prior_of = self.observer.current
            self._log_prior = np.take_along_axis(self.observer.prior().transpose(1, 2, 0), self.places, 1).sum(0)
        logs = np.take_along_axis(lanes_last(self.observer), self.places, 1).sum(0) - self._log_prior
        return np.maximum(logs - logs.max(0), -40).astype(np.float32)


class Beliefs:
    """Observers that are fed with observations alone. All ignore a hidden variable.

    Attributes:
        learner: The observer whose doubt is to be removed: one like the env's, if the task is to teach that one.
        knower: The one whose worlds are imagined. It is the learner, unless that is the env's local observer.
        belief: (lanes, size) the knower's, after `watch`.
        learner_belief: The learner's.

    Args:
        reader: The policy or view.
        lanes: The size of the batch.
        **changes: Arguments of the learner.
    """

    def __init__(self, reader: SliderReader, lanes: int, **changes: Any) -> None:
        self.reader = reader
        self.learner = self.knower = reader.own_observer(lanes, by_effect=True, **changes)
        space = self.learner.hypotheses
        if space.observer == "local" and reader.teaches and (1 + space.kinds) ** (space.model.n - 1) <= _MOST_TAUGHT:
            self.knower = reader.own_observer(lanes, by_effect=True, observer="normative", parameters="known")
        self.shortlist = Shortlist(self.knower, reader.settings)
        self.columns = recent_columns(reader, self.learner)

    def watch(self, obs: Array, began: Array, stepped: Array | None = None) -> None:
        """Take in all lanes' observations."""
        self.belief = self.learner_belief = watch_sliders(self.reader, self.learner, obs, began, stepped)
        if self.knower is not self.learner:
            self.belief = watch_sliders(self.reader, self.knower, obs, began, stepped)

    def likeliest(self, lanes: Lanes) -> Array:
        """(lanes, 1, factors) the knower's most probable world, as options of the learner."""
        return self._for_learner(self.knower.log_weights[lanes].argmax(-1)[:, None])

    def drawn(self, lanes: Lanes, count: int, rng: np.random.Generator) -> Array:
        """(lanes, count, factors) worlds from the knower's posterior, spread evenly over each factor's."""
        logs = (
            self.shortlist.log_weights()[None, :, lanes] if self.shortlist.applies else lanes_last(self.knower, lanes)
        )
        strata = rng.permuted(np.broadcast_to(np.arange(count)[:, None], (len(logs), count, logs.shape[-1])), axis=1)
        chosen = choose(logs, (strata + rng.random(strata.shape)) / count)
        return self._for_learner((self.shortlist.places[:, chosen[0], 0] if self.shortlist.applies else chosen).T)

    def start(self, forecaster: ouenvs.Forecaster, obs: Array, lanes: Lanes = ALL) -> None:
        """Begin forecasts from the observations of these lanes."""
        reader, settings = self.reader, self.reader.settings
        given: dict[str, Any] = {"hidden_odds": self.hidden_odds(obs)}
        if "time_left" in reader.parts:
            given["steps_left"] = np.rint(reader.column(obs, "time_left") * of_lanes(settings.horizon, lanes))
            given["steps_left"] -= "answers" in reader.env.action_parts  # they are given before the last step
        if "budget" in reader.parts:
            given["holds_left"] = np.rint(reader.column(obs, "budget") * of_lanes(settings.hold_budget, lanes))
        if "band" in reader.parts:
            given["band"] = reader.column(obs, "band")
        forecaster.start(lanes, obs[:, self.columns], **given)

    def hidden_odds(self, obs: Array) -> Array:
        """(lanes, n) the square root of the odds against the likelier case: that a hidden link is there, or not."""
        if self.hidden_part is None:
            return np.zeros((len(obs), self.reader.settings.n), np.float32)
        chances = obs[:, self.hidden_part].reshape(len(obs), self.reader.settings.n, -1).clip(1e-6, 1)
        return np.sqrt(chances.sum(-1) / chances.max(-1) - 1)

    @cached_property
    def hidden_part(self) -> slice | None:
        """Where an observation has the belief about hidden links."""
        outer = self.reader.outer
        with suppress(AttributeError, KeyError):
            part = outer.belief_parts["hidden_links"]  # type: ignore[union-attr]
            return slice(outer.offset + part.start, outer.offset + part.stop)  # type: ignore[union-attr]
        return None

    def _for_learner(self, worlds: Array) -> Array:
        return worlds if self.knower is self.learner else self._link_options[worlds].reshape(*worlds.shape[:2], -1)

    @cached_property
    def _link_options(self) -> Array:
        """(configurations, causes) the local observer's option for each link of a normative configuration."""
        space = self.knower.hypotheses
        slots, kinds = np.divmod(space.members.T, space.kinds)
        options = np.zeros((space.size, space.slots + 1), np.intp)
        np.put_along_axis(options, slots, kinds + 1, -1)
        return options[:, :-1] + (space.pair * (1 + space.kinds))[:, None]


class TrueBeliefs(Beliefs):
    """Imagines the true world alone, but for a hidden variable. Its local observer only lends the options."""

    def __init__(self, reader: SliderReader, lanes: int) -> None:
        listed = reader.settings.listed
        strengths = np.union1d(reader.settings.strengths, [0] if listed is None else listed).tolist()
        assumed = {"strengths": strengths, "link_prob": None, "max_parents": None, "hidden": 0}
        self.reader, self.learner = reader, reader.env.new_observer(lanes, observer="local", assumed=assumed)
        self.columns = recent_columns(reader, self.learner)

    def watch(self, obs: Array, began: Array, stepped: Array | None = None) -> None:
        watch_sliders(self.reader, self.learner, obs, began, stepped)

    def drawn(self, lanes: Lanes, count: int, rng: np.random.Generator) -> Array:
        space, truth = self.learner.hypotheses, self.reader.env.task.truth_parts()
        model, link = space.model, (slice(None), space.causes[:, 0], space.effects)
        lag, shape = (truth[name][link] if name in truth else 0 for name in ("lag_index", "shape_index"))
        omega, sigma = (
            truth[name][:, space.effects] if name in truth else 0 for name in ("omega_index", "sigma_index")
        )
        nearest = np.abs(truth["network"][link][..., None] - (0, *model.levels)).argmin(-1)
        kind = (nearest - 1) * model.forms.count + lag * len(model.shapes) + shape
        options = (omega * len(model.sigmas) + sigma) * (1 + space.kinds) + np.where(nearest, 1 + kind, 0)
        return options[lanes, None]
