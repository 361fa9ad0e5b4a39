"""What every id must do, as checks that users can run on their own tasks, worlds and observers."""

import copy
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from ouenvs.core.env import checked_arguments
from ouenvs.core.registry import checked_id
from ouenvs.recording.format import read_recording
from ouenvs.recording.replay import Replay
from ouenvs.recording.wrapper import RecordEpisodes

_STEPS, _LIMIT, _LANES = 40, 15, 19  # episodes end within a run, and the lanes do not fill their last tile


class ConformanceError(AssertionError):
    """A task, world or observer failed one of `check_task`'s checks."""


def check_task(env_id: str, **arguments: Any) -> list[str]:
    """Run the checks that our own ids pass. They take some seconds.

    Args:
        env_id: A registered id, or the file that registers it.
        **arguments: The env's, such as `world=` or `observer=`.

    Returns:
        A sentence for each thing that was found to hold.

    Raises:
        ConformanceError: With the check that failed, and its likeliest cause.
    """
    name = checked_id(env_id)
    arguments = {"max_episode_steps": _LIMIT} | checked_arguments(name, arguments)
    claims = []
    for check in (_spaces, _seeds, _batches, _copies, _adjustments, _gymnasium, _recordings):
        claim, _, advice = (check.__doc__ or "").partition("\n\n")
        try:
            check(partial(gym.make, name, **arguments), partial(gym.make_vec, name, **arguments))
        except AssertionError as error:
            found = " ".join(str(error).split())[:300]
            raise ConformanceError(f'{name} fails "{claim}" {" ".join(advice.split())} Found: {found}') from error
        claims.append(claim)
    return claims


Make = Callable[..., Any]


def _spaces(make: Make, make_vec: Make) -> None:
    """Observations lie in their space, and nothing that was returned changes later.

    Keep the parts that `observe` gives from −1 to 1, and give the same entries in every `evidence`.
    """
    env = make_vec(_LANES)
    kept = [(result, copy.deepcopy(result)) for result in _results(env, seed=0)]
    for (obs, *_, info), _ in kept:
        assert obs in env.observation_space, f"observations from {obs.min(0)} to {obs.max(0)}"
        assert info.keys() == kept[0][0][-1].keys(), f"the info entries {list(info)}"
        assert info.keys() >= set(env.task.family.evidence), f"no evidence {env.task.family.evidence} in info"
    _same(*zip(*kept, strict=True))


def _seeds(make: Make, make_vec: Make) -> None:
    """A seed fixes the episodes, whatever came before.

    Draw from `self.random` alone, and let `begin` set all state that an episode uses.
    """
    fresh, used = make(), make()
    list(_results(used, seed=1))
    _same(list(_results(fresh, seed=0)), list(_results(used, seed=0)))


def _batches(make: Make, make_vec: Make) -> None:
    """A vector env equals as many single envs, in each autoreset mode.

    Lanes must not mix. Change only the lanes that `begin` is given, and make the same draws in every call.
    """
    for mode in AutoresetMode:
        sync = make_vec(_LANES, "sync", {"autoreset_mode": mode})
        _same(list(_results(make_vec(_LANES, autoreset_mode=mode), seed=0)), list(_results(sync, seed=0)))


def _copies(make: Make, make_vec: Make) -> None:
    """A copy made in mid-episode has the same future, and its own.

    Keep state on `self`, not on the class or in globals.
    """
    env = make_vec(3)
    list(_results(env, seed=0))
    twin = copy.deepcopy(env)
    _same(list(_results(env)), list(_results(twin)))


def _adjustments(make: Make, make_vec: Make) -> None:
    """Changing an argument in some envs equals making them with it.

    Read adjustable numbers from `self.current` at every call, or name them in `Settings.frozen`.
    """
    usual = make_vec(2)
    for name in usual.adjustable:
        value = usual.arguments[name]
        other = 0.5 if not value else max(value // 16, 1) if isinstance(value, int) else value * 0.6
        try:
            made, adjusted = make_vec(2, **{name: other}), make_vec(2)
        except ValueError:
            continue  # no value that this task takes
        adjusted.set_attr(name, [value, other])
        for lane, expected in enumerate((usual, made)):
            pair = (
                [[part[lane] for part in result[:-1]] for result in _results(env, 0)] for env in (adjusted, expected)
            )
            _same(next(pair), next(pair), f"with {name}={other}")


def _gymnasium(make: Make, make_vec: Make) -> None:
    """Gymnasium's checker passes, with its frames in each render mode that needs no window."""
    with warnings.catch_warnings(action="error"):
        check_env(make().unwrapped, skip_render_check=True)
    for mode in ("ansi", "rgb_array"):
        env = make(render_mode=mode)
        frames = [env.render() for step, _ in enumerate(_results(env, seed=0)) if step % _LIMIT == 0]
        assert all(len(frame) for frame in frames), "an empty frame"


def _recordings(make: Make, make_vec: Make) -> None:
    """A recording reads back, and its replay holds the belief that was seen live.

    An observer must learn from the evidence alone.
    """
    with tempfile.TemporaryDirectory() as folder:
        env = RecordEpisodes(make(), folder)
        live = list(_results(env, seed=0))
        env.close()
        episode = read_recording(folder).episodes[0]
    _same(episode.steps["reward"][1:], np.array([result[1] for result in live[1 : len(episode)]]))
    if "entropy" in live[0][-1]:
        entropy = np.array([result[-1]["entropy"] for result in live[: len(episode)]])
        _same(Replay(episode).scene(-1).belief.entropy, entropy)  # type: ignore[union-attr]


def _results(env: Any, seed: int | None = None) -> Iterator[tuple[Any, ...]]:
    """All that an env gives under fixed random actions, through the ends of its episodes. With no seed it goes on."""
    if seed is not None:
        yield env.reset(seed=seed)
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    for _ in range(_STEPS):
        yield (result := env.step(actions.sample()))
        if np.any(ended := result[2] | result[3]):
            if isinstance(env, gym.Env):
                yield env.reset()
            elif env.metadata["autoreset_mode"] is AutoresetMode.DISABLED:
                yield env.reset(options={"reset_mask": ended})


def _same(first: Any, second: Any, where: str = "") -> None:
    """Equal all the way down, but for the rounding in which NumPy's batches of two sizes may differ."""
    if isinstance(first, Mapping):
        assert first.keys() == second.keys(), f"{where}: the entries {list(first)} and {list(second)}"
        for key in first:
            _same(first[key], second[key], f"{where} {key}")
    elif isinstance(first, list | tuple) or np.asarray(first).dtype == object:
        if first is not None or second is not None:
            assert len(first) == len(second), f"{where}: episodes of other lengths"
            for pair in zip(first, second, strict=True):
                _same(*pair, where)
    else:
        np.testing.assert_allclose(np.asarray(first, float), np.asarray(second, float), 1e-3, 1e-3, err_msg=where)
