"""How a neural network sees the BUCKLE tasks."""

import gymnasium as gym
import numpy as np

import ouenvs
from ouagents.buckle.experiment import choice_actions, count_trials, expected_gains
from ouagents.buckle.streams import last_trial
from ouagents.environments import AnyEnv
from ouagents.policies.policy import Array
from ouagents.policies.scripted import of_lanes
from ouagents.policies.views import BeliefView


class TrialBeliefView(BeliefView):
    """The observation, and the belief about each machine."""

    def watch(self, obs: Array, began: Array, stepped: Array | None) -> None:
        self.trial = last_trial(self, obs)
        self.belief = self.observer.update(self.trial, began, stepped).belief


class MachinesView(TrialBeliefView):
    """For the experiment: the network picks a machine and a design. Machines are sorted by the gain they promise."""

    action_parts = ("machine", "peek", "press")

    def __init__(self, env: AnyEnv, lanes: int) -> None:
        super().__init__(env, lanes)
        self.choices = choice_actions(self)
        self.action_space = gym.spaces.Discrete(len(self.choices))
        self.counts = np.zeros((lanes, self.settings.machines, 12), np.float32)

    def watch(self, obs: Array, began: Array, stepped: Array | None) -> None:
        super().watch(obs, began, stepped)
        count_trials(self.counts, self.trial, began, stepped)

    def features(self, obs: Array) -> Array:
        belief, counts = self.belief[self.lanes], self.counts[self.lanes]
        gains = self.gains = expected_gains(belief, of_lanes(self.settings.hidden_rate, self.lanes, 1))
        self.order = np.argsort(-np.maximum(gains[..., 1], gains[..., 0]), 1, kind="stable")
        structure, strengths, _ = ouenvs.split_belief(belief)
        parts = [structure * 3 - 1, strengths * 2, np.sqrt(np.abs(gains)) * 8 - 1, np.sqrt(counts) - 0.5]
        ordered = np.concatenate(parts, -1)[np.arange(len(obs))[:, None], self.order].reshape(len(obs), -1)
        others = self.other_parts(obs, (*self.trial, "time_left"))
        return np.hstack([ordered, obs[:, self.parts["time_left"]] * 4 - 2, *others], dtype=np.float32)

    def act(self, output: Array) -> Array:
        (rank, design), rows = np.divmod(output, 4), np.arange(len(output))
        machine = self.order[rows, rank]
        self.expected_gain = self.gains[rows, machine, design]
        return self.choices[4 * machine + design]
