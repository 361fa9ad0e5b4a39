"""Stable-Baselines3's MLP policies as plain arrays."""

import io
import json
import pickle
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ouagents.policies.network import ACTIVATIONS, MAX_BYTES, SavedPolicy
from ouenvs import checks

_OWN_WAY = "load it yourself in a module, and pass module:object"


def from_parameters(parameters: Mapping[str, Any], activation: str | None, card: Mapping[str, Any]) -> SavedPolicy:
    """The actor in the `state_dict` of a PPO, A2C or SAC policy. An `activation` of None is SB3's default."""
    arrays = {name: value.detach().cpu().numpy().astype(np.float32) for name, value in parameters.items()}

    def layer(name: str) -> tuple[Any, Any]:
        return arrays[f"{name}.weight"], arrays[f"{name}.bias"]

    is_sac = "actor.log_std.weight" in arrays
    body = "actor.latent_pi" if is_sac else "mlp_extractor.policy_net"
    layers = [layer(name.removesuffix(".weight")) for name in arrays if re.fullmatch(rf"{body}\.\d+\.weight", name)]
    plain = not any("features_extractor" in name or "lstm" in name for name in arrays)
    if not plain or not (is_sac or "action_net.weight" in arrays):
        raise ValueError(f"only the MLP policies of PPO, A2C and SAC can be read without pickle: {_OWN_WAY}")
    weight, bias = layer("actor.mu" if is_sac else "action_net")
    if is_sac:
        head, spread = "squashed", layer("actor.log_std")
    elif "log_std" in arrays:
        head, spread = "clipped", (np.zeros_like(weight), arrays["log_std"])
    else:
        head, spread = "choice", (weight[:0], bias[:0])
    layers.append((np.concatenate([weight, spread[0]]), np.concatenate([bias, spread[1]])))
    activation = (activation or ("relu" if is_sac else "tanh")).lower()
    if activation not in ACTIVATIONS:
        raise ValueError(f"the activation {activation} cannot be read without pickle: {_OWN_WAY}")
    return SavedPolicy(layers, {**card, "activation": activation, "head": head})


def read_sb3_file(path: Path) -> SavedPolicy:
    """A model that SB3 saved. Only its tensors and its plain JSON are read: nothing in the file is run."""
    torch = checks.extra("torch", "train")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError("it is over 1 GB")
            data = json.loads(archive.read("data"))
            parameters = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise ValueError(
            f"{path} is not a whole Stable-Baselines3 model ({str(error).partition(chr(10))[0]})"
        ) from None
    options = data.get("policy_kwargs") or {}
    if data.get("use_sde") or "features_extractor_class" in options:
        raise ValueError(f"{path} uses gSDE or a features extractor of its own: {_OWN_WAY}")
    if normalisers := [*path.parent.glob("*[vV]ec*[nN]ormalize*.pkl"), *path.parent.glob("*/vecnormalize.pkl")]:
        raise ValueError(f"{path} seems to need the observation scaling in {normalisers[0].name}, a pickle: {_OWN_WAY}")
    named = re.search(r"(\w+)'>", str(options.get("activation_fn")))
    return from_parameters(parameters, named and named[1], {"env_id": None, "view": "plain"})
