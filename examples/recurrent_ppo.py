"""A task that needs memory: an observation shows one trial, and the agent must keep its own tally.

Needs sb3-contrib. `OUControl-v0`, `OUIdentify-v0` and `BuckleJudge-v0` need memory too.
"""

import sys

from sb3_contrib import RecurrentPPO

import ouagents

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
model = RecurrentPPO(
    "MlpLstmPolicy",
    ouagents.make_sb3_env("BuckleStream-v0", n_envs=32, seed=0),
    n_steps=60,
    batch_size=960,
    n_epochs=4,
    gamma=0.0,  # a prediction is paid at once, and changes nothing later
    learning_rate=3e-3,
    policy_kwargs={"lstm_hidden_size": 32, "net_arch": [32], "log_std_init": -1},
    seed=0,
)
model.learn(steps)

policies = {"bayes": "bayes", "buckle": "buckle", "lstm": model}
for row in ouagents.compare("BuckleStream-v0", policies, deterministic=True).summary():  # noise only spoils a forecast
    print(f"{row['policy']:>6}: {row['return']:.1f}")
