"""The policy that holds the sliders as people do."""

from typing import Any

import ouenvs
from ouagents.ou.discovery import Explorer
from ouagents.policies.policy import Array, Memory


class HumanLike(Explorer):
    """Holds, swings and pauses like the OU paper's participants. Any answers are its observer's, not a person's."""

    def remember(self, lanes: int) -> dict[str, Any]:
        return super().remember(lanes) | {"holds": ouenvs.HumanHolds(lanes, self.settings.can_hold)}

    def hold(self, obs: Array, memory: Memory) -> Array:
        grips, positions = memory.holds.step(obs[:, self.parts["values"]], memory.start, self.rng)
        return self.actions(grips=grips, positions=positions)
