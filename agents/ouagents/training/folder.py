"""A training run's folder.

The checkpoint is saved first and holds all of the run, so after a kill the other files are made again from it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ouagents.policies.network import ARRAYS, CARD, SavedPolicy
from ouenvs import checks
from ouenvs.storage import staged

CHECKPOINT, CURVE, PLOT = "checkpoint.pt", "curve.csv", "curve.png"


def save_checkpoint(out: Path, state: Mapping[str, Any]) -> None:
    """`state` holds tensors and plain values alone."""
    with staged(out / CHECKPOINT) as draft, draft.open("wb") as file:
        checks.extra("torch", "train").save(state, file)


def save_curve(out: Path, curve: pd.DataFrame) -> None:
    """A row for each evaluation."""
    with staged(out / CURVE) as draft:
        curve.to_csv(draft, index=False)


def whole_policy(out: Path) -> SavedPolicy | None:
    """The folder's policy, unless it is missing or damaged."""
    try:
        return SavedPolicy.load(out)
    except ValueError:
        return None


def earlier_run(out: Path, identity: Mapping[str, Any], resume: bool) -> dict[str, Any] | None:
    """The checkpoint to go on from, whose job must have this `identity`. Nothing pickled in it is run."""
    if not (resume and (out / CHECKPOINT).exists()):
        if taken := [name for name in (CHECKPOINT, CARD, ARRAYS, CURVE, PLOT) if (out / name).exists()]:
            mend = "choose another folder" + (", or go on with --resume" if CHECKPOINT in taken else "")
            raise FileExistsError(f"{out / taken[0]} already exists: {mend}")
        return None
    torch = checks.extra("torch", "train")
    try:
        earlier = torch.load(out / CHECKPOINT, weights_only=True)
        was = earlier["job"]
    except Exception as error:  # torch has no one class for a bad file
        raise ValueError(f"{out / CHECKPOINT} is damaged ({type(error).__name__}): train into another folder") from None
    if changed := [key for key in {**was, **identity} if was.get(key) != identity.get(key)]:
        listed = ", ".join(f"{key}={was.get(key)}, not {identity.get(key)}" for key in changed)
        raise ValueError(f"the run in {out} has {listed}: resume it with the command that began it")
    # Release 0.1.0 evaluated the likeliest action alone.
    return earlier | {"curve": [row | {"deterministic": row.get("deterministic", True)} for row in earlier["curve"]]}
