"""The graph network as a Stable-Baselines3 policy."""

from typing import Any

import torch
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from ouagents.policies.graph import GraphLayout, move_states


class _Body(nn.Module):
    """The actor's hidden layers, and a critic that sees its state of the whole beside a summary of the features."""

    def __init__(self, layout: GraphLayout, width: int) -> None:
        super().__init__()
        *hidden, (self.latent_dim_pi, _) = layout.layer_sizes(width)
        self.layout, self.latent_dim_vf = layout, 2 * width
        self.policy_net = nn.ModuleList(nn.Linear(*sizes) for sizes in hidden)
        whole, variable, link, move = layout.widths
        inputs, units = width + whole + 3 * variable + link + 2 * move, self.latent_dim_vf
        self.value_net = nn.Sequential(nn.Linear(inputs, units), nn.ReLU(), nn.Linear(units, units), nn.ReLU())

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        whole, variables, links, moves = parts = [part.contiguous() for part in self.layout.split(features)]
        states, pooled = move_states(self.layout, parts, list(self.policy_net), torch, torch.relu)
        summary = [whole, variables.amax(1), variables.amin(1), variables.mean(1), links.mean((1, 2))]
        return states, self.value_net(torch.cat([pooled, *summary, moves.amax(1), moves.mean(1)], -1))

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        return self(features)[0]

    def forward_critic(self, features: torch.Tensor) -> torch.Tensor:
        return self(features)[1]


class GraphPolicy(ActorCriticPolicy):
    """One output layer gives the logit of every move."""

    def __init__(self, *args: Any, layout: GraphLayout, net_arch: list[int], **kwargs: Any) -> None:
        self.layout, self.width = layout, net_arch[0]
        super().__init__(*args, **kwargs)

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _Body(self.layout, self.width)  # type: ignore[assignment]

    def _build(self, lr_schedule: Any) -> None:
        self._build_mlp_extractor()
        self.action_net = nn.Linear(self.mlp_extractor.latent_dim_pi, 1)
        self.value_net = nn.Linear(self.mlp_extractor.latent_dim_vf, 1)
        self.init_weights(self.action_net, gain=0.01)
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def _get_action_dist_from_latent(self, latent_pi: torch.Tensor) -> Distribution:
        return self.action_dist.proba_distribution(self.action_net(latent_pi)[..., 0])
