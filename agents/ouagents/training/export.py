"""Stable-Baselines3's MLP policies as plain arrays."""

import base64
import io
import json
import pickle
import pickletools
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from ouagents.environments import AnyEnv, single_spaces
from ouagents.policies.network import MAX_BYTES, SavedPolicy
from ouagents.policies.policy import Array
from ouagents.policies.sb3 import NORMALISED, RELOAD, WRAPPED, has_bounds_of, is_unscaled
from ouenvs import checks

# The stock policies, by module and name, with their default activations.
_POLICIES = {
    ("stable_baselines3.common.policies", "ActorCriticPolicy"): "tanh",
    ("stable_baselines3.sac.policies", "SACPolicy"): "relu",
}
_ACTIVATIONS = {f"<class 'torch.nn.modules.activation.{name}'>": name.lower() for name in ("ReLU", "Tanh")}
# Of `policy_kwargs`: those that cannot change what an actor with given tensors does, and those that must be as here.
_HARMLESS = re.compile(
    "net_arch|ortho_init|log_std_init|optimizer_(class|kwargs)|n_critics|share_features_extractor|normalize_images"
    "|full_std|use_expln|clip_mean|:type:|:serialized:"
)
_STOCK: dict[str, list[Any]] = {
    "use_sde": [False],
    "squash_output": [False],
    "activation_fn": list(_ACTIVATIONS),
    "features_extractor_class": ["<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"],
    "features_extractor_kwargs": [None, {}],
}
_TENSORS = re.compile(
    r"log_std|(mlp_extractor\.value_net\.|value_net\.|critic(_target)?\.qf).*"
    r"|((mlp_extractor\.policy_net|actor\.latent_pi)\.\d*[02468]|action_net|actor\.mu|actor\.log_std)\.(weight|bias)"
)


def from_parameters(parameters: Mapping[str, Any], activation: str, card: Mapping[str, Any]) -> SavedPolicy:
    """The actor in the `state_dict` of a PPO, A2C or SAC policy."""
    arrays = {name: value.detach().cpu().numpy().astype(np.float32) for name, value in parameters.items()}

    def layer(name: str) -> tuple[Any, Any]:
        return arrays[f"{name}.weight"], arrays[f"{name}.bias"]

    is_sac = "actor.log_std.weight" in arrays
    body = "actor.latent_pi" if is_sac else "mlp_extractor.policy_net"
    layers = [layer(name.removesuffix(".weight")) for name in arrays if re.fullmatch(rf"{body}\.\d+\.weight", name)]
    weight, bias = layer("actor.mu" if is_sac else "action_net")
    if is_sac:
        head, spread = "squashed", layer("actor.log_std")
    elif "log_std" in arrays:
        head, spread = "clipped", (np.zeros_like(weight), arrays["log_std"])
    else:
        head, spread = "choice", (weight[:0], bias[:0])
    layers.append((np.concatenate([weight, spread[0]]), np.concatenate([bias, spread[1]])))
    return SavedPolicy(layers, {**card, "activation": activation, "head": head})


def read_sb3_file(path: Path, env: AnyEnv) -> SavedPolicy:
    """A model that SB3 saved, if the file proves it a stock network that saw `env` as it is. Nothing in it is run."""
    torch = checks.extra("torch", "train")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError("it is over 1 GB")
            data = json.loads(archive.read("data"))
            parameters = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
        if not (objection := _objection(data, parameters, env)):
            activation = _ACTIVATIONS.get(data["policy_kwargs"].get("activation_fn"), _POLICIES[_policy_class(data)])
            return _for_unit_actions(from_parameters(parameters, activation, {"env_id": None, "view": "plain"}), env)
    except (
        zipfile.BadZipFile,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
        EOFError,
        pickle.PickleError,
    ) as error:
        raise ValueError(
            f"{path} is not a whole Stable-Baselines3 model ({str(error).partition(chr(10))[0]})"
        ) from None
    mend = RELOAD if objection == NORMALISED else "load it yourself"
    raise ValueError(f"{path} {objection}: in a module, {mend}, and pass module:object")


def _for_unit_actions(policy: SavedPolicy, env: AnyEnv) -> SavedPolicy:
    """SB3's Gaussian is in the units of the action's Box, and a view takes one for ±1."""
    space, (weight, bias) = single_spaces(env)[1], policy.layers[-1]
    is_box = isinstance(space, gym.spaces.Box) and space.is_bounded() and 2 * space.low.size == len(bias)
    if policy.card["head"] != "clipped" or not is_box:
        return policy
    centre, half = (space.high + space.low).ravel() / 2, (space.high - space.low).ravel() / 2
    mean, log_deviation = np.split(bias, 2)
    last = weight / np.tile(half, 2)[:, None], np.concatenate([(mean - centre) / half, log_deviation - np.log(half)])
    return SavedPolicy([*policy.layers[:-1], last], policy.card)


def _policy_class(data: Mapping[str, Any]) -> tuple[str, str]:
    """SB3 writes the attributes of each pickled object beside its pickle, as text."""
    about = data["policy_class"]
    named = re.match(r"<function (\w+)\.__init__ ", about.get("__init__", ""))
    return about["__module__"], named[1] if named else "a subclass"


def _objection(data: Mapping[str, Any], parameters: Mapping[str, Any], env: AnyEnv) -> str | None:
    """Why the model's tensors alone might act otherwise than the model does."""
    module, name = _policy_class(data)
    if (module, name) not in _POLICIES:
        return f"holds {name} from {module}, and only the MlpPolicy of PPO, A2C or SAC can be read without pickle"
    for key, value in {"use_sde": data["use_sde"], **data["policy_kwargs"]}.items():
        if not (_HARMLESS.fullmatch(key) or value in _STOCK.get(key, ())):
            return f"has {key}={value}, which cannot be run without pickle"
    if strange := [name for name in parameters if not _TENSORS.fullmatch(name)]:
        return f"has the tensor {strange[0]}, which a stock network lacks"
    bounds = [data[space].get(end, "") for space in ("observation_space", "action_space") for end in ("low", "high")]
    if not has_bounds_of(env, [np.array(re.findall(r"-?(?:inf|\d[\d.e+-]*)", text), float) for text in bounds]):
        return WRAPPED
    shape = tuple(data["observation_space"]["_shape"])
    if len(shape) == 3:
        return "may scale its observations as images"
    if data["_last_original_obs"] is None:  # set under VecNormalize, and by every SAC that has learned
        return None
    if shape != single_spaces(env)[0].shape:
        return None  # it is refused for its size when it is bound
    is_proven = data["_last_obs"] is not None and is_unscaled(_floats(data["_last_obs"]).reshape(-1, *shape), env)
    return None if is_proven else NORMALISED


def _floats(pickled: Mapping[str, str]) -> Array:
    """The numbers of a pickled float32 array, which are its longest string of bytes. The pickle is listed, not run."""
    parts = (part for _, part, _ in pickletools.genops(base64.b64decode(pickled[":serialized:"])))
    return np.frombuffer(max((part for part in parts if isinstance(part, bytes | bytearray)), key=len), np.float32)
