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

import numpy as np

from ouagents.environments import AnyEnv
from ouagents.policies.policy import Array, BatchPolicy, Memory, choice_counts
from ouagents.policies.scripted import needed_lanes, spread
from ouagents.policies.sets import env_name, find_view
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

    def playing(self, deterministic: bool) -> SavedPolicy:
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
    def load(cls, folder: Path) -> SavedPolicy:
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
            for key, options in {"activation": tuple(ACTIVATIONS), "head": HEADS}.items():
                if card[key] not in options:
                    raise ValueError(f"{CARD} has the unknown {key} {card[key]!r}")
            if not isinstance(card.get("deterministic", False), bool):
                raise ValueError(f"deterministic in {CARD} must be true or false")
            with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
                layers = [(arrays[f"weight{i}"], arrays[f"bias{i}"]) for i in range(max(len(arrays) // 2, 1))]
            return cls(layers, card | {key: card[key] for key in ("env_id", "view")})
        except NotImplementedError:
            raise ValueError(f"{folder} has format version {card['version']}: upgrade ouenvs to read it") from None
        except (ValueError, TypeError, KeyError, zipfile.BadZipFile) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(
                f"the policy in {folder} is damaged ({cause}): copy it again, or resume its training"
            ) from None


class NetworkPolicy(BatchPolicy):
    """A saved policy, bound to any environment that it fits. Nothing that its card names is imported."""

    whole_batch = True

    def __init__(self, saved: SavedPolicy, env: AnyEnv, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.layers, self.card, self.wrapped = saved.layers, saved.card, env
        self.view = find_view(self.card["view"], env)
        view, inputs = self.view.tried(env)
        counts = choice_counts(space := view.action_space)
        self._entry_starts = np.cumsum(counts)[:-1] if counts and space.shape else None  # of a MultiDiscrete's logits
        if misfit := view.misfit(self.layers, self.card["head"] == "choice", inputs):
            has, needed = misfit
            mend = "use the task that it was trained on"
            if "given" in self.card:
                mend = f"it was trained on {self.card['env_id']} with {self.card['given'] or 'the defaults'}"
                mend += f", under {self.card['wrappers']}" if self.card.get("wrappers") else ""
            raise ValueError(f"this policy has {has}, but {env_name(env)} with these arguments needs {needed}: {mend}")

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"view": self.view(self.wrapped, lanes)}

    def act(self, obs: Array, memory: Memory) -> Array:
        lanes = needed_lanes(memory.needed)
        x = memory.view.see(obs, memory.start, None, lanes)
        x = memory.view.run(self.layers, ACTIVATIONS[self.card["activation"]], x)
        # Noise is drawn for every lane, so that a lane's own does not depend on when the others finish.
        if self.card["head"] == "choice":
            x = x if memory.deterministic else x + self.rng.gumbel(size=(len(obs), x.shape[1]))[lanes]
            if self._entry_starts is None:
                output = x.argmax(1)
            else:
                output = np.stack([entry.argmax(1) for entry in np.split(x, self._entry_starts, 1)], 1)
        else:
            mean, log_deviation = np.split(x, 2, axis=1)
            if not memory.deterministic:
                if self.card["head"] == "squashed":  # as SAC does
                    log_deviation = np.clip(log_deviation, -20, 2)
                mean = mean + np.exp(log_deviation) * self.rng.standard_normal((len(obs), mean.shape[1]))[lanes]
            output = np.tanh(mean) if self.card["head"] == "squashed" else np.clip(mean, -1, 1)
        actions = memory.view.act(output)
        if isinstance(lanes, slice):
            return actions
        return actions[spread(np.arange(len(actions)), lanes, len(obs))]  # every lane needs a valid action


def plays_mode(policy: Any, asked: bool | None) -> bool:
    """The `deterministic` to play a policy with: as asked, or else as its card says, or else as in training."""
    if asked is not None:
        return checks.flag("deterministic", asked)
    return isinstance(policy, NetworkPolicy | SavedPolicy) and policy.card.get("deterministic", False)
