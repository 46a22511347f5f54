name: train-tabletop
description: PPO learns where to look on the tabletop, and when to answer. The sweep tries an agent as the light changes.
env: TabletopQuery-v0
agent: hippo
seeds: 20
sweep:
  env_args.lux: [100, 300, 1000, 3000]
train:
  network: slots
  steps: 102400
  envs: 32
  # A smaller stake lets the cost of a look show through the noise of the answer's reward.
  env_args: {alpha: 2}
  settings:
    n_steps: 32
    batch_size: 256
    n_epochs: 3
    learning_rate: 0.0012
    gamma: 1.0
    gae_lambda: 0.8
    ent_coef: 0.01
    vf_coef: 2.0
    max_grad_norm: 5.0
  evaluate: {every: 25600, episodes: 30}
