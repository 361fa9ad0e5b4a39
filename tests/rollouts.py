"""Running environments in tests."""

import numpy as np
from gymnasium.vector import AutoresetMode


def short(env_id):
    """Arguments that make an id's episodes brief, and of unequal lengths where they can be."""
    if env_id.startswith("Buckle"):
        return {"trials": 9}
    if env_id.startswith(("OUDiscover", "OUTeach")):
        return {"max_episode_steps": 14, "sigma": 1.0, "stop_at": 0.6}
    return {"horizon": 9} if env_id.startswith(("OUIdentify", "OUControl", "OUTrack")) else {"max_episode_steps": 9}


def random_actions(env, steps, seed=0):
    return np.random.default_rng(seed).uniform(-1.2, 1.2, (steps, *env.action_space.shape)).astype(np.float32)


def play(env, actions, seed=None, reset=True):
    """All that a single env gives back, through the ends of its episodes."""
    results = [env.reset(seed=seed)] if reset else []
    for action in actions:
        results.append(env.step(action))
        if results[-1][2] or results[-1][3]:
            results.append(env.reset())
    return results


def play_vector(env, actions, seed=None, reset=True):
    """The same for a vector env, in any autoreset mode."""
    results = [env.reset(seed=seed)] if reset else []
    for action in actions:
        results.append(env.step(action))
        ended = results[-1][2] | results[-1][3]
        if ended.any() and env.metadata["autoreset_mode"] is AutoresetMode.DISABLED:
            results.append(env.reset(options={"reset_mask": ended}))
    return results


def same(a, b):
    """Equal to the last bit, with the same types, all the way down."""
    if isinstance(a, dict):
        assert a.keys() == b.keys()
        for key in a:
            same(a[key], b[key])
    elif isinstance(a, list | tuple) or (isinstance(a, np.ndarray) and a.dtype == object):
        assert len(a) == len(b)
        for x, y in zip(a, b, strict=True):
            same(x, y)
    else:
        assert type(a) is type(b)
        np.testing.assert_array_equal(a, b, strict=True)


def episode(env, actions, seed=0, options=None):
    """One episode, or as much of it as the actions last for: observations, rewards, and infos by key."""
    obs, info = env.reset(seed=seed, options=options)
    seen, rewards, infos = [obs], [], [info]
    for action in actions:
        obs, reward, terminated, truncated, info = env.step(action)
        seen.append(obs)
        rewards.append(reward)
        infos.append(info)
        if np.any(terminated) or np.any(truncated):
            break
    return np.array(seen), np.array(rewards), {key: np.array([each[key] for each in infos]) for key in infos[0]}
