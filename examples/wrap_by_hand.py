"""Put an observer on the bare task, hold each variable in turn, and watch its belief sharpen."""

import gymnasium as gym
import numpy as np

import ouenvs

env = ouenvs.BayesianObserver(gym.make("OUIntervene-v0"), observer="normative", stop_at=0.99)
obs, info = env.reset(seed=0, options={"network": [[0, 1, 0], [0, 0, -1], [0, 0, 0]]})
for step in range(450):
    grips, positions = np.eye(3)[step % 3], np.full(3, (-1) ** step)
    obs, reward, terminated, truncated, info = env.step(np.concatenate([grips, positions]))
    print(f"step {step + 1:2}: gained {info['info_gain']:5.2f} bits, {info['entropy']:.2f} left")
    if terminated or truncated:
        break

print(f"The best network has probability {env.posterior.prob(env.posterior.best):.3f}:\n{env.posterior.best}")
