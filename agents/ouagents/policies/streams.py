"""Scripted policies that watch a BUCKLE stream, to predict its effects or to judge its hidden cause."""

from typing import Any, NamedTuple

import numpy as np

import ouenvs
from ouagents.policies.policy import Array, BatchPolicy, Memory, own_observer


def watch_trials(observer: Any, obs: Array, began: Array, stepped: Array | None = None, machines: int = 0) -> Any:
    """Feed an observer with the last trial in BUCKLE observations. The experiment's begin with `machines` flags."""
    events = obs[:, machines : machines + (3 if machines else 2)]
    cause, effect, *peeked = np.where(events == 0, -1, events > 0).T
    machine = np.where(cause < 0, -1, obs[:, :machines].argmax(1) if machines else 0)
    hidden = peeked[0] if peeked else np.full(len(obs), -1)
    return observer.update({"machine": machine, "cause": cause, "effect": effect, "hidden": hidden}, began, stepped)


class Opinion(NamedTuple):
    """After a trial: its P(u), both strengths, and (lanes, 2) the effect's probability without and with the cause."""

    p_hidden: Array
    q_observed: Array
    q_hidden: Array
    predictions: Array


class Watcher(BatchPolicy):
    """Forms an opinion after each trial, and gives the part of it that the task asks for."""

    def opinion(self, obs: Array, memory: Memory) -> Opinion:
        """Learn from the trial in `obs[:, :2]`, where there is one."""
        raise NotImplementedError

    def act(self, obs: Array, memory: Memory) -> Array:
        opinion = self.opinion(obs, memory)
        if self.action_size == 1:
            return 2 * np.where(obs[:, 2:3] > 0, opinion.predictions[:, 1:], opinion.predictions[:, :1]) - 1
        return np.column_stack([2 * opinion.p_hidden - 1, opinion.q_observed, 2 * opinion.q_hidden - 1]).clip(-1, 1)


class BuckleWatcher(Watcher):
    """BUCKLE, with its default learning rates."""

    def learner(self) -> Any:
        return ouenvs.Buckle()

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"strengths": np.zeros((2, lanes)), "learner": self.learner()}

    def opinion(self, obs: Array, memory: Memory) -> Opinion:
        before = memory.strengths * ~memory.start
        p_hidden, *after = memory.learner.step(*before, obs[:, 0] > 0, obs[:, 1] > 0)
        memory.strengths = q_observed, q_hidden = np.where(obs[:, 0] == 0, before, after)
        predictions = memory.learner.predict(q_observed[:, None], q_hidden[:, None], np.arange(2))
        return Opinion(p_hidden, q_observed, q_hidden, predictions.clip(0, 1))


class RescorlaWagnerWatcher(BuckleWatcher):
    """Rescorla–Wagner, whose hidden cause is a context that is always there."""

    def learner(self) -> Any:
        return ouenvs.RescorlaWagner()


class Counts(Watcher):
    """Laplace's rule for the effect with and without the cause, and causal power for the strengths."""

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"counts": np.zeros((lanes, 2, 2))}

    def opinion(self, obs: Array, memory: Memory) -> Opinion:
        cause, effect = (obs[:, :2] > 0).T.astype(int)
        memory.counts[memory.start] = 0
        memory.counts[np.arange(len(obs)), cause, effect] += obs[:, 0] != 0
        rates = (memory.counts[..., 1] + 1) / (memory.counts.sum(-1) + 2)
        absent, present = rates.T
        power = (present - absent) / np.where(present > absent, 1 - absent, absent)
        q_hidden = np.minimum(absent / self.settings.hidden_rate, 1)
        p_hidden = ouenvs.Buckle().step(power, q_hidden, cause, effect).p_hidden
        return Opinion(p_hidden, power, q_hidden, rates)


class Bayes(Watcher):
    """The normative observer's own answers. It allows for `switch_prob`."""

    def remember(self, lanes: int) -> dict[str, Any]:
        observer = own_observer(self.env, lanes, observer="normative")
        prior = _effect_table(watch_trials(observer, np.zeros((lanes, 2)), np.ones(lanes, bool)).belief)
        return {"observer": observer, "prior": prior, "table": prior}

    def opinion(self, obs: Array, memory: Memory) -> Opinion:
        rate, switch = self.settings.hidden_rate, self.settings.switch_prob
        hidden_prior = np.array([1 - rate, rate])
        before = np.where(memory.start[:, None, None], memory.prior, memory.table)
        effect = np.where(obs[:, :1] > 0, before[:, 1], before[:, 0])
        joint = np.where(obs[:, 1:2] > 0, effect, 1 - effect) * hidden_prior
        belief = watch_trials(memory.observer, obs, memory.start).belief
        memory.table = (1 - switch) * _effect_table(belief) + switch * memory.prior
        q_observed, q_hidden = ouenvs.split_belief(belief)[1][:, 0].T
        return Opinion(joint[:, 1] / (joint.sum(1) + 1e-30), q_observed, q_hidden, memory.table @ hidden_prior)


def _effect_table(belief: Array) -> Array:
    """(lanes, cause, hidden) the probability of the effect."""
    structure, _, predictions = ouenvs.split_belief(belief)
    return np.einsum("lh,lhou->lou", structure[:, 0], predictions[:, 0])
