name: train-find-ball
description: PPO learns to find the ball from 52 × 40 pixels under random light. The sweep maps where it fails.
env: AiboFindBall-v0
env_args: {camera: small, locomotion: glide, frame_skip: 8}
agent: sb3:find-ball
seeds: 10
sweep:
  env_args.lux: [100, 200, 400, 800, 1600, 3200]
  env_args.kelvin: [2000, 2300, 3000, 4000, 6500]
train:
  steps: 320000
  envs: 16
  senses: [image]
  move_head: false
  env_args: {lighting: train, time_limit_s: 15}
  warm_up: {steps: 60000, env_args: {ball_range_m: [0.5, 1.5]}}
  settings:
    n_steps: 64
    n_epochs: 3
    learning_rate: 0.001
    gamma: 0.9
    gae_lambda: 0.8
    policy_kwargs: {log_std_init: -0.5}
  evaluate: {every: 40000, episodes: 30, env_args: {lighting: unseen-in-range}}
