"""Scripted policies that watch a BUCKLE stream, to predict its effects or to judge its hidden cause."""

from typing import Any, NamedTuple

import numpy as np

import ouenvs
from ouagents.policies.policy import Array, Memory
from ouagents.policies.scripted import Reader, Scripted, of_lanes

Trial = dict[str, Array]


def last_trial(reader: Reader, obs: Array) -> Trial:
    """The evidence in observations: (lanes,) `machine`, `cause`, `effect` and `hidden`, each −1 where none is shown."""
    trial = {"machine": np.zeros(len(obs), int), "hidden": np.full(len(obs), -1)}
    for name in reader.parts.keys() & {"cause", "effect", "hidden"}:
        shown = reader.column(obs, name)
        trial[name] = np.where(abs(shown) < 0.5, -1, shown > 0)
    if "machine" in reader.parts:
        trial["machine"] = obs[:, reader.parts["machine"]].argmax(1)
    trial["machine"][(trial["cause"] < 0) | (trial["effect"] < 0)] = -1
    return trial


class Opinion(NamedTuple):
    """After a trial: its P(u), both strengths, and (lanes, 2) the effect's probability without and with the cause."""

    p_hidden: Array
    q_observed: Array
    q_hidden: Array
    predictions: Array


class Watcher(Scripted):
    """Forms an opinion after each trial, and gives the part of it that the task asks for."""

    def opinion(self, trial: Trial, memory: Memory) -> Opinion:
        """Learn from the last trial, where there is one."""
        raise NotImplementedError

    def act(self, obs: Array, memory: Memory) -> Array:
        opinion = self.opinion(last_trial(self, obs), memory)
        if "p_effect" in self.env.action_parts:
            absent, present = opinion.predictions.T
            return self.actions(p_effect=2 * np.where(self.column(obs, "next_cause") > 0, present, absent)[:, None] - 1)
        p_hidden, q_observed, q_hidden = (each[:, None] for each in opinion[:3])
        return self.actions(p_hidden=2 * p_hidden - 1, q_observed=q_observed, q_hidden=2 * q_hidden - 1).clip(-1, 1)


class BuckleWatcher(Watcher):
    """BUCKLE, with its default learning rates."""

    def learner(self) -> Any:
        return ouenvs.Buckle()

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"strengths": np.zeros((2, lanes)), "learner": self.learner()}

    def opinion(self, trial: Trial, memory: Memory) -> Opinion:
        before = memory.strengths * ~memory.start
        p_hidden, *after = memory.learner.step(*before, trial["cause"] > 0, trial["effect"] > 0)
        memory.strengths = q_observed, q_hidden = np.where(trial["machine"] < 0, before, after)
        predictions = memory.learner.predict(q_observed[:, None], q_hidden[:, None], np.arange(2))
        return Opinion(p_hidden, q_observed, q_hidden, predictions.clip(0, 1))


class RescorlaWagnerWatcher(BuckleWatcher):
    """Rescorla–Wagner, whose hidden cause is a context that is always there."""

    def learner(self) -> Any:
        return ouenvs.RescorlaWagner()


class Counts(Watcher):
    """Laplace's rule for the effect with and without the cause, and causal power for the strengths."""

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"counts": np.zeros((lanes, 2, 2)), "learner": ouenvs.Buckle()}

    def opinion(self, trial: Trial, memory: Memory) -> Opinion:
        cause, effect = np.maximum(trial["cause"], 0), np.maximum(trial["effect"], 0)
        memory.counts[memory.start] = 0
        memory.counts[memory.lanes, cause, effect] += trial["machine"] >= 0
        rates = (memory.counts[..., 1] + 1) / (memory.counts.sum(-1) + 2)
        absent, present = rates.T
        power = (present - absent) / np.where(present > absent, 1 - absent, absent)
        q_hidden = np.minimum(absent / self.settings.hidden_rate, 1)
        p_hidden = memory.learner.step(power, q_hidden, cause, effect).p_hidden
        return Opinion(p_hidden, power, q_hidden, rates)


class Bayes(Watcher):
    """The normative observer's own answers. It allows for `switch_prob`."""

    def remember(self, lanes: int) -> dict[str, Any]:
        observer = self.own_observer(lanes, observer="normative")
        nothing = last_trial(self, np.zeros((lanes, len(self.env.task.low))))
        prior = _effect_table(observer.update(nothing, np.ones(lanes, bool)).belief)
        return {"observer": observer, "prior": prior, "table": prior}

    def opinion(self, trial: Trial, memory: Memory) -> Opinion:
        rate, switch = self.settings.hidden_rate, of_lanes(self.settings.switch_prob, axes=2)
        hidden_prior = np.array([1 - rate, rate]).T
        before = np.where(memory.start[:, None, None], memory.prior, memory.table)
        effect = np.where(trial["cause"][:, None] > 0, before[:, 1], before[:, 0])
        joint = np.where(trial["effect"][:, None] > 0, effect, 1 - effect) * hidden_prior
        belief = memory.observer.update(trial, memory.start).belief
        memory.table = (1 - switch) * _effect_table(belief) + switch * memory.prior
        q_observed, q_hidden = ouenvs.split_belief(belief)[1][:, 0].T
        predictions = np.einsum("...ch,...h->...c", memory.table, hidden_prior)
        return Opinion(joint[:, 1] / (joint.sum(1) + 1e-30), q_observed, q_hidden, predictions)


def _effect_table(belief: Array) -> Array:
    """(lanes, cause, hidden) the probability of the effect."""
    structure, _, predictions = ouenvs.split_belief(belief)
    return np.einsum("lh,lhou->lou", structure[:, 0], predictions[:, 0])
