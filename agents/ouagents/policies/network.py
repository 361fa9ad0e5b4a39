"""A trained network as a policy, run in NumPy, and its stored form.

A saved policy is a folder with `policy.npz`, which holds each layer's `weight<i>` and `bias<i>`, and `card.json`, which
says how to run them and how they were made. Neither needs pickle or torch.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from ouagents.policies.policy import Array, BatchPolicy, Memory
from ouagents.policies.views import VIEWS, feature_count
from ouenvs import checks
from ouenvs.storage import staged

FORMAT, VERSION = "ouagents-policy", 1
CARD, ARRAYS = "card.json", "policy.npz"
MAX_BYTES = 2**30
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"relu": lambda x: np.maximum(x, 0), "tanh": np.tanh}
# What the last layer gives: a logit for each choice, or the means and then the log deviations of a Gaussian whose
# draw is clipped, or is squashed by tanh.
HEADS = ("choice", "clipped", "squashed")


@dataclass(frozen=True)
class SavedPolicy:
    """Layers, and a card with at least `env_id`, `view`, `activation` and `head`."""

    layers: list[tuple[Array, Array]]
    card: dict[str, Any]

    @property
    def digest(self) -> str:
        """A hash of the layers."""
        return hashlib.sha256(b"".join(part.tobytes() for layer in self.layers for part in layer)).hexdigest()

    def playing(self, deterministic: bool) -> "SavedPolicy":
        """The same network, whose card says to take its likeliest action, or to sample."""
        return SavedPolicy(self.layers, self.card | {"deterministic": deterministic})

    def save(self, folder: Path) -> None:
        """Write both files, the card last, so that a folder with a card holds a whole policy."""
        buffer = io.BytesIO()
        arrays: dict[str, Any] = {}
        for i, (weight, bias) in enumerate(self.layers):
            arrays |= {f"weight{i}": weight, f"bias{i}": bias}
        np.savez(buffer, **arrays)
        card = {
            "format": FORMAT,
            "version": VERSION,
            **self.card,
            "sha256": hashlib.sha256(buffer.getvalue()).hexdigest(),
        }
        with staged(folder / CARD) as new_card, staged(folder / ARRAYS) as new_arrays:
            new_card.write_bytes((json.dumps(card, indent=2) + "\n").encode())
            new_arrays.write_bytes(buffer.getvalue())

    @classmethod
    def load(cls, folder: Path) -> "SavedPolicy":
        """Read and check a folder."""
        if missing := [name for name in (CARD, ARRAYS) if not (folder / name).is_file()]:
            raise ValueError(f"{folder} is not a saved policy: it has no {missing[0]}")
        try:
            if max((folder / name).stat().st_size for name in (CARD, ARRAYS)) > MAX_BYTES:
                raise ValueError("a file is over 1 GB")
            card, data = json.loads((folder / CARD).read_bytes()), (folder / ARRAYS).read_bytes()
            if card["format"] != FORMAT:
                raise ValueError(f"{CARD} is not a policy's card")
            if card["version"] > VERSION:
                raise NotImplementedError
            if hashlib.sha256(data).hexdigest() != card["sha256"]:
                raise ValueError(f"{ARRAYS} is not the file that {CARD} describes")
            for key, options in {"view": tuple(VIEWS), "activation": tuple(ACTIVATIONS), "head": HEADS}.items():
                if card[key] not in options:
                    raise ValueError(f"{CARD} has the unknown {key} {card[key]!r}")
            if not isinstance(card.get("deterministic", False), bool):
                raise ValueError(f"deterministic in {CARD} must be true or false")
            with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
                layers = [(arrays[f"weight{i}"], arrays[f"bias{i}"]) for i in range(max(len(arrays) // 2, 1))]
            return cls(layers, card | {"env_id": card["env_id"]})
        except NotImplementedError:
            raise ValueError(f"{folder} has format version {card['version']}: upgrade ouenvs to read it") from None
        except (ValueError, TypeError, KeyError, zipfile.BadZipFile) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(
                f"the policy in {folder} is damaged ({cause}): copy it again, or resume its training"
            ) from None


class NetworkPolicy(BatchPolicy):
    """A saved policy, bound to an environment that it fits."""

    def __init__(self, saved: SavedPolicy, env: Any, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.layers, self.card = saved.layers, saved.card
        if self.card["env_id"] not in (None, self.env.name):
            raise ValueError(f"this policy was trained on {self.card['env_id']}, and cannot play {self.env.name}")
        space = VIEWS[self.card["view"]](self.env, 1).action_space
        outputs = space.n if isinstance(space, gym.spaces.Discrete) else 2 * self.action_size
        needed, has = (
            (feature_count(self.card["view"], self.env), outputs),
            (self.layers[0][0].shape[1], len(self.layers[-1][1])),
        )
        if needed != has:
            trained = self.card.get("given")
            raise ValueError(
                f"this policy has {has[0]} inputs and {has[1]} outputs, but {self.env.name} with these arguments needs "
                f"{needed[0]} and {needed[1]}: "
                + (
                    "use the task that it was trained on"
                    if trained is None
                    else f"it was trained with {trained or 'the defaults'}"
                )
            )

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"view": VIEWS[self.card["view"]](self.env, lanes)}

    def act(self, obs: Array, memory: Memory) -> Array:
        x = memory.view.see(obs, memory.start)
        for weight, bias in self.layers[:-1]:
            x = ACTIVATIONS[self.card["activation"]](x @ weight.T + bias)
        x = x @ self.layers[-1][0].T + self.layers[-1][1]
        if self.card["head"] == "choice":
            return memory.view.act((x if memory.deterministic else x + self.rng.gumbel(size=x.shape)).argmax(1))
        mean, log_deviation = np.split(x, 2, axis=1)
        if not memory.deterministic:
            if self.card["head"] == "squashed":  # as SAC does
                log_deviation = np.clip(log_deviation, -20, 2)
            mean = mean + np.exp(log_deviation) * self.rng.standard_normal(mean.shape)
        return memory.view.act(np.tanh(mean) if self.card["head"] == "squashed" else np.clip(mean, -1, 1))


def plays_mode(policy: Any, asked: bool | None) -> bool:
    """The `deterministic` to play a policy with: as asked, or else as its card says, or else as in training."""
    if asked is not None:
        return checks.flag("deterministic", asked)
    return isinstance(policy, NetworkPolicy | SavedPolicy) and policy.card.get("deterministic", False)
