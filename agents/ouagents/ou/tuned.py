"""The settings of the simple baselines, as `benchmarks/tune_baselines.py` found them for each id."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

from ouenvs import checks

TUNED = Path(__file__).with_name("tuned.json")


@dataclass(frozen=True, kw_only=True)
class Tunable:
    """A baseline's settings.

    Attributes:
        policy: The name of the policy that they are stored under.
        tried: The values that tuning tries for each.
    """

    policy: ClassVar[str]
    tried: ClassVar[dict[str, tuple[Any, ...]]]

    @classmethod
    def of(cls, env_id: str, **changes: Any) -> Self:
        """Those of an id, whatever its arguments; or the defaults, for one that was not tuned."""
        checks.known(f"setting of {cls.policy}:", changes, cls.tried)
        return cls(**_stored().get(env_id, {}).get(cls.policy, {}) | changes)


@cache
def _stored() -> dict[str, Any]:
    return dict(json.loads(TUNED.read_bytes()))
