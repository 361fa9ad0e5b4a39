# python -m rl_zoo3.train --algo ppo --env OUDiscover-v0 --gym-packages ouenvs --conf-file examples/rl_zoo3.yml
OUDiscover-v0: &discover
  policy: MlpPolicy
  n_timesteps: 2000000
  n_envs: 128
  n_steps: 64
  batch_size: 1024
  n_epochs: 4
  gamma: 0.93
  gae_lambda: 0.7
  ent_coef: 0.005
  learning_rate: lin_1.5e-3
  policy_kwargs: "dict(net_arch=[128, 128], activation_fn=nn.ReLU)"

OUDiscoverLocal-v0: *discover
OUDiscoverSlow-v0: *discover
OUDiscoverLarge-v0: *discover

OUControlBelief-v0:
  <<: *discover
  gamma: 0.98
  gae_lambda: 0.9
